"""DrugOOD's JSON files of ligands, as tables."""

import json
from pathlib import Path

from carnas_nni.config.data import DataSettings
from carnas_nni.data.table import Row, Table, cell_text
from carnas_nni.errors import DataError

_FIELDS = ("smiles", "cls_label", "reg_label", "assay_id", "domain_id")
_PARTS = {
    "train": "train",
    "ood_val": "valid",
    "ood_test": "test",
    "iid_test": "test_iid",
    "iid_val": "test_iid_val",
}


def open_table(path: Path) -> Table:
    """The records of all five lists, with the part that each belongs to in the column `split`."""
    try:
        lists = json.loads(path.read_bytes())["split"]
        cells = [
            [*(cell_text(record.get(field)) for field in _FIELDS), part]
            for key, part in _PARTS.items()
            for record in (lists.get(key, []) if key.startswith("iid") else lists[key])
        ]
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is not valid JSON: {error}.") from error
    except (KeyError, TypeError, AttributeError) as error:
        raise DataError(
            f"{path} is not a DrugOOD file, which has lists of records under split.train, split.ood_val and "
            "split.ood_test. Save other data as a CSV table."
        ) from error
    rows = (Row(number, row) for number, row in enumerate(cells, 1))
    return Table(str(path), (*_FIELDS, "split"), 0, rows, unit="record")


def with_defaults(settings: DataSettings) -> DataSettings:
    target = "reg_label" if settings.task == "regression" else "cls_label"
    return settings.model_copy(update={"targets": settings.targets or (target,), "split": settings.split or "split"})
