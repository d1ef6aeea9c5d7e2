"""Self-contained HTML pages. Each kind of page imports what it needs when it is asked for."""

import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from carnas_nni.errors import StorageError
from carnas_nni.files import write_text

if TYPE_CHECKING:
    from carnas_nni.data.dataset import Dataset
    from carnas_nni.model import Model

PAGE = "report.html"
_KINDS = {"comparison.json": "comparison_page", "study.json": "study_page", "metrics.json": "run_page"}


def report(folder: str | os.PathLike[str]) -> Path:
    """Write `report.html` for a run, a study or a comparison from the files in `folder`, and return its path.

    Raises:
        StorageError: The folder holds none of the three, or a file in it is damaged.
    """
    folder = Path(folder)
    for marker, module in _KINDS.items():
        if (folder / marker).is_file():
            write_text(folder / PAGE, import_module(f"{__name__}.{module}").page(folder))
            return folder / PAGE
    if (folder / "run.json").is_file():
        raise StorageError(f"The run in {folder} is not finished. Run its search again with --resume.")
    raise StorageError(f"{folder} is not the folder of a run, study or comparison: no {', '.join(_KINDS)}.")


def report_run(folder: str | os.PathLike[str], dataset: "Dataset", model: "Model | None" = None) -> Path:
    """Store what a finished run's page needs from its data in `report.json`, then write the page.

    Only the training part and the parts that the run has scores for are read.

    Args:
        model: The run's model, if it is at hand. One on the user's own space must be given.
    """
    from carnas_nni.reporting.gathering import store_observations

    store_observations(Path(folder), dataset, model)
    return report(folder)
