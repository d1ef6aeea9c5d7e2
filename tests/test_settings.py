import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from carnas_nni.cli import main
from carnas_nni.config.settings import Settings, SpaceSettings
from carnas_nni.config.sources import gather, parse_assignments, resolve, to_yaml


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "thetta1=1"], "Did you mean 'theta1'"),
        (["--method", "carnass"], "Did you mean 'carnas'"),
        (["--set", "candidates=gcn,gim"], "Did you mean 'gin'"),
        (["--set", "t=1.5"], "less than or equal to 1"),
        (["--set", "lr=nan"], "finite"),
        (["--set", "t=0,5"], "valid number"),
        (["--epochs", "0"], "greater than or equal to 1"),
        (["--set", "mu"], "KEY=VALUE"),
        (["--set", "space=molecule"], "Did you mean 'molecules'"),
        (["--preset", "papr"], "Did you mean 'paper'"),
        (["--config", "absent.yml"], "Cannot read absent.yml"),
    ],
)
def test_a_mistake_is_refused_before_the_data_is_read(tmp_path, arguments, message):
    result = CliRunner().invoke(main, ["search", "absent.csv", "--out", str(tmp_path / "run"), *arguments])
    assert result.exit_code == 1 and message in result.stderr and len(result.stderr.splitlines()) == 1
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t: 0.4\nt: 0.5", "'t' is given twice"),
        ("t=0.4", "key: value"),
        ("widht: 3", "'width'"),
        ("t: [", "YAML"),
        ("epochs: yes", "epochs"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "c.yml").write_text(text)
    with pytest.raises(ValueError, match=rf"c\.yml.*{message}"):
        gather(tmp_path / "c.yml")


def test_a_file_as_people_type_it(tmp_path):
    (tmp_path / "c.yml").write_bytes(
        "\ufeffMethod: GIN\r\nbatch-size: 8\r\nlr: 1e-3\r\nreadout: Max, mean\r\n".encode()
    )
    assert gather(tmp_path / "c.yml") == {"method": "gin", "batch_size": 8, "lr": 0.001, "readout": ("max", "mean")}


def test_keywords_win_over_the_file_then_its_space_then_the_preset(tmp_path):
    (tmp_path / "space.yml").write_text("depth: 5\nwidth: 7\ncandidates: [gcn, mlp]")
    (tmp_path / "c.yml").write_text(f"space: {tmp_path / 'space.yml'}\nwidth: 9\nmu: 0.1\npreset: paper")
    found = resolve(gather(tmp_path / "c.yml", **parse_assignments(["mu=0.2"])), "ogbg-molsider", molecules=True)
    assert (found.mu, found.width, found.depth, found.candidates) == (0.2, 9, 5, ("gcn", "mlp"))
    assert (found.t, found.theta1, found.scorer_width, found.virtual_node) == (0.4, 0.85, 128, True)


def test_settings_survive_a_file(tmp_path):
    settings = resolve(gather(targets=["no", "1.0", "a: b"], lr=1e-5), "NCI1", molecules=False)
    (tmp_path / "c.yml").write_text(to_yaml(settings.model_dump()))
    assert resolve(gather(tmp_path / "c.yml"), "other", molecules=True) == settings


def test_the_manual_names_every_setting():
    manual = "".join(page.read_text() for page in (Path(__file__).parents[1] / "docs").glob("*.md"))
    assert [
        key for key in Settings.model_fields if not re.search(rf"`(--)?{key.replace('_', '[_-]')}[`= ]", manual)
    ] == []


@pytest.mark.parametrize("name", ["molecules", "graphs", "paper-molecules", "paper-graphs"])
def test_a_shipped_space_leaves_no_key_to_the_preset(name):
    assert gather(space=name).keys() >= SpaceSettings.model_fields.keys()
