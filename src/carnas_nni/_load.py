"""`load`: a saved model, without NNI unless it was searched on the user's own space."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from carnas_nni.errors import StorageError
from carnas_nni.methods import build_network
from carnas_nni.model import Model
from carnas_nni.storage import HEADER, WEIGHTS, read_header, read_model


def load(path: str | os.PathLike[str], space: Any = None) -> Model:
    """Read the model in a run's folder, or one written by `save`.

    Args:
        space: For a model searched on your own `ModelSpace`, an instance of it. It is not changed.

    Raises:
        CarnasError: The model is missing, damaged, of a newer format, or does not fit `space`.
    """
    folder = Path(path).parent if Path(path).name in (HEADER, WEIGHTS) else Path(path)
    header = read_header(folder)
    if header.own_space is None:
        if space is not None:
            raise StorageError(f"{folder} was searched on the built-in space, not on {type(space).__name__}.")
        return read_model(folder, header, partial(build_network, header.data, header.settings))
    if space is None:
        raise StorageError(
            f"{folder} was searched on its own space: in Python, call load(path, space={header.own_space}(...))."
        )
    from carnas_nni.nas.own_space import own_network

    return read_model(folder, header, partial(own_network, space, header.data, header.settings))
