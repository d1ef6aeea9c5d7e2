from math import nan

import numpy as np
import pytest
from data.samples import MOLECULES, write_csv

from carnas_nni import CarnasError, load_dataset
from carnas_nni.data.cells import as_text
from carnas_nni.data.describe import describe_parts


@pytest.fixture
def load(tmp_path):
    """Loads a table whose label columns repeat the given cells."""

    def load(*columns, delimiter="\t", rows=30, **options):
        labels = {f"t{i}": (list(cells) * rows)[:rows] for i, cells in enumerate(columns)}
        path = write_csv(tmp_path / "t.csv", delimiter, smiles=MOLECULES[:rows], **labels)
        return load_dataset(path, **{"split": "random", "targets": list(labels)} | options)

    return load


@pytest.mark.parametrize(
    ("cells", "options", "kind", "values"),
    [
        (["0", "1.0", "", "NA", "n/a", "-", "None"], {}, "binary", [0, 1, nan, nan, nan, nan, nan]),
        (["-1", "1"], {}, "binary", [0, 1]),
        (["2", "1"], {}, "binary", [1, 0]),
        (["Active", "inactive", " ACTIVE", "None"], {}, "binary", [1, 0, 1, nan]),
        (["yes", "N", "TRUE", "0"], {}, "binary", [1, 0, 1, 0]),
        (["+", "-"], {}, "binary", [1, 0]),
        (["BBB+", "BBB-"], {}, "binary", [1, 0]),
        (["mutagen", "nonmutagen"], {}, "binary", [1, 0]),
        (["soluble", "insoluble"], {}, "binary", [1, 0]),
        (["active", "decoy"], {}, "binary", [1, 0]),
        (["active", "inactive"], {"positive": "Inactive"}, "binary", [0, 1]),
        (["CA", "CI", "CM"], {"positive": ["CA", "CM"]}, "binary", [1, 0, 1]),
        (["0", "1"], {"positive": 0}, "binary", [1, 0]),
        (["active", "weak", "inactive"], {}, "multiclass", [0, 2, 1]),
        (["high", "low", "none"], {}, "multiclass", [0, 1, 2]),
        (["1", "3", "2"], {}, "multiclass", [0, 2, 1]),
        (["1", "2A", "3"], {"task": "multiclass"}, "multiclass", [0, 1, 2]),
        (["1", "3", "2"], {"task": "regression"}, "regression", [1, 3, 2]),
        (["10", "25", "70"], {}, "regression", [10, 25, 70]),
        (["\u22121.5", "2e-3", ".5", "\uff13"], {}, "regression", [-1.5, 0.002, 0.5, 3]),
        (["1.234", "5.678", "7"], {}, "regression", [1.234, 5.678, 7]),
        (["1,5", "-2,250", "3"], {"delimiter": ";"}, "regression", [1.5, -2.25, 3]),
        (["1.234,5", "2.000", "1\xa0234,5"], {"delimiter": ";"}, "regression", [1234.5, 2000, 1234.5]),
        (["1,234.5", "2,000", "0.5"], {}, "regression", [1234.5, 2000, 0.5]),
        (["1,234", "5,678", "7"], {"decimal": "comma"}, "regression", [1.234, 5.678, 7]),
        (["1,234", "5,678", "7"], {"decimal": "point"}, "regression", [1234, 5678, 7]),
    ],
)
def test_labels_are_read_as_meant(load, cells, options, kind, values):
    dataset = load(cells, **options)
    assert dataset.schema.task.kind == kind
    assert dataset.graphs.y[: len(cells), 0].tolist() == pytest.approx(values, nan_ok=True)
    assert any(note.startswith(f"Task: {kind}") for note in dataset.notes)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ([["1,234", "5,678"]], {}, "decimal mark from '1,234'"),
        ([["1.234", "5.678"]], {"delimiter": ";"}, "decimal mark"),
        ([["1.234", "2,5"]], {}, "decimal mark"),
        ([["1.5", "2.5", "3.5", "inf"]], {}, "line 5: 'inf'"),
        ([["1.5", "2.5", "3.5", "1e99"]], {}, "line 5: '1e99'"),
        ([["1.5", "2.5", "3.5", "10\xb3"]], {}, "line 5"),
        ([["1.5", "2.5", "<0.1"]], {}, "line 4: '<0.1'"),
        ([["active", "inactive"] * 14 + ["actve", "active"]], {}, "line 30: 'actve'"),
        ([["active", "inactive"]], {"positive": "activ"}, "Did you mean 'active'"),
        ([["0", "1", "2"]], {"task": "binary"}, "has 3 values"),
        ([["a", "b", "c"]], {"task": "regression"}, "not a finite number"),
        ([["0", "1"], ["0.5", "1.7", "3"]], {}, "'t0' looks binary, 't1' looks regression"),
        ([["a", "b", "c"], ["a", "b", "c"]], {"task": "multiclass"}, "one target"),
        ([[""]], {}, "no labels"),
    ],
)
def test_doubtful_labels_are_refused(load, columns, options, message):
    with pytest.raises(CarnasError, match=message):
        load(*columns, **options)


def test_words_keep_their_spelling_and_the_positive_class_is_told(load):
    dataset = load(["Toxic", "Non-toxic"])
    assert dataset.schema.task.classes == (("Non-toxic", "Toxic"),)
    assert any("positive class is 'Toxic'" in note for note in dataset.notes)


def test_gaps_stay_gaps(load):
    dataset = load(["0", "1"], ["1", *[""] * 9], targets=None)
    assert dataset.graphs.y.isnan().sum(0).tolist() == [0, 27]
    assert "missing" in describe_parts(dataset)["labels"][0]


def test_regression_is_standardised_by_the_training_part(load):
    dataset = load([str(1.5**i) for i in range(30)], ["7.5", ""])
    train = dataset.part("train").y[:, 0].double().numpy()
    assert dataset.schema.task.mean == pytest.approx((np.mean(train), 7.5))
    assert dataset.schema.task.scale == pytest.approx((np.std(train), 1))


def test_formulas_stay_text_and_numbers_stay_numbers():
    formulas = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", " =A1", "\t=A1", "-(-)-menthol"]
    plain = ["-1.5", "+3", "-1,5", "-2e-3", "-5%", "-", "a=b", "(-)-menthol", ""]
    assert [as_text(cell) for cell in formulas + plain] == [f"'{cell}" for cell in formulas] + plain
