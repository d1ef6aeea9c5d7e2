"""Each method's network, built without NNI, and the tasks that it fits."""

from collections.abc import Mapping

from carnas_nni.baselines.ciga import CIGA
from carnas_nni.baselines.dir import DIR
from carnas_nni.baselines.graces import GracesCustomizer
from carnas_nni.baselines.gsat import GSAT
from carnas_nni.config.settings import Settings
from carnas_nni.errors import SettingsError
from carnas_nni.nn.backbone import Backbone, candidates, fixed_layers
from carnas_nni.nn.carnas import CausalCustomizer
from carnas_nni.nn.customizer import Customized
from carnas_nni.nn.mixture import Mixture, choices_of
from carnas_nni.nn.network import Network, Plain
from carnas_nni.schema import Schema

_CUSTOMIZERS = {"carnas": CausalCustomizer, "graces": GracesCustomizer}
_SELECTORS = {"ciga-v1": CIGA, "ciga-v2": CIGA, "dir": DIR, "gsat": GSAT}


def build_network(schema: Schema, settings: Settings, architecture: Mapping[str, str] | None = None) -> Network:
    """An untrained network. `architecture` is the operator by layer that DARTS or random search chose."""
    if settings.method in _CUSTOMIZERS:
        net = Backbone(schema, settings, lambda label: Mixture(candidates(settings), label))
        return Customized(net, _CUSTOMIZERS[settings.method](schema, settings, choices_of(net)))
    if settings.method in _SELECTORS:
        return _SELECTORS[settings.method](schema, settings)
    return Plain(Backbone(schema, settings, fixed_layers(architecture or settings.method, settings.width)), schema)


def check_fit(schema: Schema, settings: Settings) -> None:
    """Refuse a method that cannot learn this task."""
    method = settings.method
    if (method == "forest" or settings.fingerprints) and schema.featuriser is None:
        raise SettingsError("The forest needs molecules with SMILES, and these graphs have none.")
    if schema.task.kind == "regression":
        if method in ("ciga-v1", "ciga-v2", "dir"):
            raise SettingsError(f"{method} needs class labels, and this task is regression. Try carnas or gsat.")
        if method == "carnas" and settings.contrast:
            raise SettingsError("The contrastive term needs class labels: for regression, set contrast=0.")
