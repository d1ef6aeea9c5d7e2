"""The stages in which a method trains one network."""

from carnas_nni.config.settings import Settings

SEARCH, TRAIN = "search", "train"


def sample_stages(settings: Settings) -> dict[str, int]:
    """The epochs of each of random search's samples, which share those of one training."""
    return {f"sample{k + 1}": max(settings.epochs // settings.samples, 1) for k in range(settings.samples)}


def stages(settings: Settings) -> dict[str, int]:
    """The epochs of each stage, in order."""
    search, train = {SEARCH: settings.epochs}, {TRAIN: settings.epochs}
    return {"carnas": search, "darts": search | train, "random": sample_stages(settings) | train}.get(
        settings.method, train
    )
