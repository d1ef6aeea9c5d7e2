"""A wheel and a git URL each give a package that runs a search from an empty folder.

Dependencies come from the environment of the tests; our own package comes only from the new install.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


@pytest.fixture
def checkout(tmp_path):
    copy = tmp_path / "checkout"
    for name in ("src", "search_spaces"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, copy)
    return copy


def wheel(checkout):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", checkout / "dist", checkout], check=True)
    return next((checkout / "dist").glob("*.whl"))


def git_url(checkout):
    git = ["git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "test"]):
        subprocess.run([*git, *command], check=True)
    return f"git+{checkout.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_install_is_whole_and_runs_a_search(source, checkout, tmp_path):
    site, empty = tmp_path / "site", tmp_path / "empty"
    subprocess.run([*PIP, "install", *OFFLINE, "--target", site, source(checkout)], check=True)
    package = checkout / "src" / "carnas_nni"
    wanted = [path.relative_to(package) for path in package.rglob("*.*")]
    wanted += [path.relative_to(checkout) for path in (checkout / "search_spaces").iterdir()]
    assert [path for path in wanted if not (site / "carnas_nni" / path).is_file()] == []
    assert {path.name.split("-")[0] for path in site.iterdir()} == {"bin", "carnas_nni"}

    empty.mkdir()
    # -S skips the .pth files, and with them the editable install of this checkout.
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), sysconfig.get_path("purelib")])}
    search = ["search", "spmotif-0.9", "--out", "run", "--epochs", "1", "--set", "spmotif_scale=0.01"]
    subprocess.run([sys.executable, "-S", site / "bin" / "carnas", *search], cwd=empty, env=env, check=True)
    assert 0 < json.loads((empty / "run" / "metrics.json").read_text())["test"] < 1
