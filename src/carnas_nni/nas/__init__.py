"""The door to NNI's NAS and to Lightning."""

import warnings

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", message=".*nn.Module", category=RuntimeWarning)
    # This must come before any import from nni.nas.oneshot. Otherwise NNI swallows a circular import and
    # leaves placeholders where its one-shot strategies should be.
    import nni.nas.strategy  # noqa: F401
