"""Imports go one way, and each outside framework comes in through one door."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import carnas_nni

PACKAGE = Path(carnas_nni.__file__).parent
# From the bottom up. A part may import only those before it.
LAYERS = """
    errors schema files config metrics run_folder executor data nn baselines methods domain model storage
    nas _load scoring prepare _predict explaining reporting _explain fitting _search tuning comparison cli
""".split()  # noqa: SIM905
DOORS = {
    "nni.nas": {"nas"},
    "pytorch_lightning": {"nas"},
    "nni": {"nas", "tuning"},
    "optuna": {"tuning"},
    "click": {"cli"},
}


def imports():
    """By module, all that it imports, at the top or inside a function."""
    found = {}
    for path in PACKAGE.rglob("*.py"):
        names = found.setdefault(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts), set())
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0
                names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    del found["carnas_nni.__init__"]
    return found


def test_imports_go_down_and_never_in_a_circle():
    found = imports()
    upward = [
        (module, name)
        for module, names in found.items()
        for name in names
        if name.startswith("carnas_nni.") and LAYERS.index(name.split(".")[1]) > LAYERS.index(module.split(".")[1])
    ]
    assert len(found) > 50 and upward == []
    TopologicalSorter(found).prepare()


@pytest.mark.parametrize("framework", DOORS)
def test_a_framework_has_one_door(framework):
    users = {
        m.split(".")[1] for m, names in imports().items() if any(f"{n}.".startswith(f"{framework}.") for n in names)
    }
    assert users == DOORS[framework]


def test_only_the_command_line_prints():
    printing = [path for path in PACKAGE.rglob("*.py") if "print(" in path.read_text().replace("ingerprint(", "")]
    assert [path for path in printing if path.parent.name != "cli"] == []


def python(code):
    return subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout


def test_help_does_not_import_torch():
    out = python(
        "import sys; from carnas_nni.cli import main; main(['--help'], standalone_mode=False); "
        "print('torch' in sys.modules)"
    )
    assert "search" in out and out.endswith("False\n")


def test_using_a_model_needs_neither_nni_nor_lightning_and_our_strategy_leaves_nnis_whole():
    model = Path(__file__).parent / "models" / "v1" / "carnas"
    out = python(f"""
import sys, carnas_nni as c
c.predict(c.load({str(model)!r}), ["CCO"]), c.explain({str(model)!r}, ["CCO"]), c.report
print(sorted({{"nni", "pytorch_lightning"}} & sys.modules.keys()))
c.CARNAS
from nni.nas.strategy import DARTS
print(DARTS.__module__, all(getattr(c, name) for name in c.__all__))
""")
    assert out == "[]\nnni.nas.oneshot.pytorch.strategy True\n"
