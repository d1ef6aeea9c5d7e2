"""What NNI's one-shot wrapper leaves out."""

from typing import Any

from nni.nas.oneshot.pytorch.base_lightning import BaseOneShotLightningModule


class Validating(BaseOneShotLightningModule):
    """Forwards validation to the evaluator's own module."""

    def validation_step(self, *args: Any, **kwargs: Any) -> Any:
        return self.training_module.validation_step(*args, **kwargs)

    def on_validation_epoch_start(self) -> None:
        self.training_module.on_validation_epoch_start()

    def on_validation_epoch_end(self) -> None:
        self.training_module.on_validation_epoch_end()
