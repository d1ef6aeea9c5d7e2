import subprocess
import sys
from typing import get_args

import pytest

from carnas_nni.config.presets import paper_setting
from carnas_nni.config.settings import Settings
from carnas_nni.errors import SettingsError
from carnas_nni.tuning.database import parse_url
from carnas_nni.tuning.plan import choose_ranges
from carnas_nni.tuning.ranges import as_written, count_settings, holds, read_ranges
from carnas_nni.tuning.steps import may_prune


def entry(kind, *values):
    return {"_type": kind, "_value": list(values)}


@pytest.mark.parametrize("name", ["spmotif-0.9", "ogbg-molhiv", "ogbg-molsider", "ogbg-molbace"])
def test_the_default_ranges_hold_the_papers_settings(name):
    ranges, paper = choose_ranges(None, {}), paper_setting(name, name.startswith("ogbg"))
    assert ranges.keys() == paper.keys()
    assert all(holds(ranges[key], value) for key, value in paper.items())


def test_every_method_has_ranges_less_what_the_user_fixed():
    kinds = get_args(Settings.model_fields["method"].annotation)
    assert all(choose_ranges(None, {"method": method}) for method in kinds)
    assert "head_dropout" in choose_ranges(None, {"method": "gin"})
    assert "head_dropout" not in choose_ranges(None, {"method": "gin", "preset": "paper"})
    assert list(choose_ranges(None, {"t": 0.3, "mu": 0.1})) == ["theta1", "theta2"]
    with pytest.raises(SettingsError, match="Nothing is left"):
        choose_ranges(None, {"method": "forest", "trees": 5})


def test_ranges_take_the_type_of_their_setting():
    ranges = read_ranges(
        {
            "depth": entry("randint", 2, 5),
            "cpred": entry("quniform", 0, 2, 0.5),
            "candidates": entry("choice", ["gcn", "gin"], "MLP"),
            "lr": entry("loguniform", "1e-4", 1),
        }
    )
    assert (ranges["depth"].low, ranges["depth"].high) == (2, 4)
    assert ranges["candidates"].choices == ("gcn,gin", "mlp")
    assert repr((ranges["lr"].low, ranges["lr"].high)) == "(0.0001, 1.0)"
    assert read_ranges(as_written(ranges)) == ranges
    del ranges["lr"]
    assert count_settings(ranges) == 3 * 5 * 2


@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        ({}, "no ranges"),
        ({"t": [0.1, 0.9]}, "Write the range of t as"),
        ({"theta": entry("uniform", 0, 1)}, "Did you mean 'theta"),
        ({"t": entry("unifrom", 0.1, 1)}, "Did you mean 'uniform'"),
        ({"t": entry("uniform", 0.1, 2)}, "t=2: it must be less"),
        ({"t": entry("uniform", 0.9, 0.1)}, "Cannot use the range"),
        ({"t": entry("uniform", 0.5)}, "takes .low, high."),
        ({"mu": entry("loguniform", 0, 1)}, "Cannot use the range"),
        ({"norm": entry("uniform", "layer", "batch")}, "must be choice"),
        ({"split_seed": entry("choice", 0, 1)}, "changes the data"),
    ],
)
def test_bad_ranges_are_named(ranges, message):
    with pytest.raises(SettingsError, match=message):
        read_ranges(ranges)


def test_the_warm_up_and_the_last_step_are_never_pruned():
    assert [step for step in range(1, 10) if may_prune(step, 9)] == [4, 5, 6, 7, 8]


@pytest.mark.parametrize("url", ["mysql://u:hunter2@localhost/d", "u:hunter2@localhost", "sqlite://"])
def test_a_refused_url_is_not_repeated(url):
    with pytest.raises(SettingsError, match="postgresql://USER") as caught:
        parse_url(url)
    assert "hunter2" not in str(caught.value)


def test_the_tuner_and_the_director_of_a_study_import_no_torch():
    code = """
import sys, carnas_nni.tuning.tuner
assert not {"torch", "optuna"} & sys.modules.keys()
import carnas_nni.tuning.study
assert "torch" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
