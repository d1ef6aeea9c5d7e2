"""`search`: from data to a scored model."""

import os
from pathlib import Path
from typing import Any

from carnas_nni.config.sources import gather
from carnas_nni.fitting import SearchResult, fit
from carnas_nni.prepare import read_data, settings_for
from carnas_nni.reporting import report_run
from carnas_nni.run_folder import check_free


def search(
    data: Any,
    out: str | os.PathLike[str] | None = None,
    *,
    space: Any = None,
    config: str | os.PathLike[str] | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
    **settings: Any,
) -> SearchResult:
    """Train a model on `data`, and score it on the validation and test parts.

    On a CPU, the same settings and number of threads give the same result, interrupted or not.

    Args:
        data: A name such as `ogbg-molsider`, a file, PyG graphs, or the result of `load_dataset`.
        out: The run's folder. Without it nothing is written.
        space: A space file, or an instance of your own `ModelSpace` from a PyG batch to `[graphs, outputs]`.
            The instance is left as it is: each network is built anew from its constructor's arguments.
        config: A YAML file of settings. Keywords win over it.
        resume: Go on with the run in `out`, if there is one. Data and settings must be the same.
        overwrite: Replace the run in `out`.
        progress: Show progress bars on standard error.
        settings: Any setting, such as `method`, `epochs`, `seed` or `targets`.

    Raises:
        CarnasError: Bad data or settings, a folder that is taken, or a loss that is not finite.
    """
    if isinstance(space, str | os.PathLike):
        settings["space"], space = space, None
    given, folder = gather(config, **settings), None if out is None else Path(out)
    if folder is not None:
        check_free(folder, resume, overwrite)
    dataset = read_data(data, given)
    chosen = settings_for(dataset, given)
    result = fit(dataset, chosen, folder, resume=resume, overwrite=overwrite, space=space, progress=progress)
    if folder is not None:
        report_run(folder, dataset, result.model)
    return result
