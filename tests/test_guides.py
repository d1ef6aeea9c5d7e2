"""Runs the commands and the code of the two guides. Only the length of training is cut."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from data.samples import ACID, MOLECULES, write_csv

from carnas_nni.cli import main

DOCS = Path(__file__).parents[1] / "docs"


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Follows a guide in an empty folder, and returns the variables that its Python left."""
    monkeypatch.chdir(tmp_path)

    def follow(guide):
        variables = {}
        for language, block in re.findall(r"```(\w+)\n(.*?)```", (DOCS / guide).read_text(), re.DOTALL):
            if language == "python":
                exec(block, variables)
                continue
            for program, *arguments in map(shlex.split, block.splitlines()):
                if arguments[0] == "search" and "--epochs" not in arguments:
                    arguments += ["--epochs", "2", "--set", "trees=20"]
                result = CliRunner().invoke(main, arguments, catch_exceptions=False)
                assert (program, result.exit_code) == ("carnas", 0), result.output
        return variables

    return follow


def test_the_chemists_guide(follow):
    write_csv(
        Path("assay.csv"),
        id=range(40),
        smiles=MOLECULES[20:],
        activity=[("inactive", "active")[acid] for acid in ACID[20:]],
        pIC50=[4.2 + 3 * acid + row / 100 for row, acid in enumerate(ACID[20:])],
    )
    write_csv(Path("library.csv"), smiles=["CCC1CC1", "OC(=O)C1CC1", "Brc1ccccc1", "c1ccc"])
    follow("chemists.md")
    for file in ("predictions.csv", "combined.csv"):
        table = pd.read_csv(file)
        assert table["pred_activity"][:3].between(0, 1).all()
        assert "Br" in table["warning"][2]
        assert table["error"].notna().tolist() == [False, False, False, True]
    assert table["pred_activity"][0] < table["pred_activity"][1]
    assert table["spread_activity"][:3].notna().all()
    assert (pd.read_csv("explained/edges.csv")["row"] == 0).sum() == 5


def test_the_researchers_guide(follow):
    variables = follow("researchers.md")
    assert pd.read_csv("spmotif.csv")["part"].value_counts()["test"] == 60
    assert variables["table"]["warning"].str.contains("larger").all()
    assert 0 <= variables["baseline"].metrics["test"] <= 1
