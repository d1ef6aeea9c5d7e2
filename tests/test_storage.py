"""Saved models. tests/models holds one of each format version, which must keep its predictions for ever."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from carnas_nni import CarnasError, load, save
from carnas_nni.data.molecules import featurise
from carnas_nni.storage import FORMAT_VERSION

MODELS = Path(__file__).parent / "models"


def predictions(model, smiles):
    return model.infer(featurise(smiles, model.schema.featuriser).graphs, smiles).mean


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_models_of_each_version_keep_their_predictions_also_when_saved_again(version, tmp_path):
    expected = json.loads((MODELS / f"v{version}" / "expected.json").read_text())
    assert "carnas" in expected["predictions"]
    for name, values in expected["predictions"].items():
        model = load(MODELS / f"v{version}" / name)
        save(model, tmp_path / name)
        for copy in (model, load(tmp_path / name)):
            np.testing.assert_allclose(predictions(copy, expected["smiles"]), values, atol=1e-5)


def truncate(name):
    return lambda folder: (folder / name).write_bytes((folder / name).read_bytes()[:300])


def edit(change):
    def apply(folder):
        header = json.loads((folder / "model.json").read_text())
        change(header)
        (folder / "model.json").write_text(json.dumps(header))

    return apply


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (truncate("model.safetensors"), "damaged"),
        (truncate("model.json"), "not valid JSON"),
        (lambda folder: (folder / "model.safetensors").unlink(), "Cannot read"),
        (lambda folder: (folder / "model.json").unlink(), "holds no model"),
        (lambda folder: (folder / "model.json").write_text("[]"), "damaged"),
        (lambda folder: shutil.copy(MODELS / "v1" / "darts" / "model.safetensors", folder), "another model"),
        (edit(lambda header: header.update(format_version=FORMAT_VERSION + 1)), "upgrade carnas-nni"),
        (edit(lambda header: header.pop("data")), "damaged: data"),
        (edit(lambda header: header["settings"].update(width=64)), "do not fit"),
    ],
)
def test_a_damaged_mismatched_or_newer_model_is_refused_in_one_line(tmp_path, damage, message):
    folder = shutil.copytree(MODELS / "v1" / "carnas", tmp_path / "model")
    damage(folder)
    with pytest.raises(CarnasError, match=message) as refusal:
        load(folder)
    assert "\n" not in str(refusal.value) and str(folder) in str(refusal.value)


def test_a_model_that_was_trained_on_a_gpu_loads_without_one(tmp_path):
    folder = shutil.copytree(MODELS / "v1" / "carnas", tmp_path / "model")
    edit(lambda header: header["settings"].update(device="cuda:3"))(folder)
    assert predictions(load(folder), ["CCN"]) == predictions(load(MODELS / "v1" / "carnas"), ["CCN"])


def test_save_does_not_overwrite_unasked(tmp_path):
    save(load(MODELS / "v1" / "carnas"), tmp_path)
    other = load(MODELS / "v1" / "darts")
    with pytest.raises(CarnasError, match="already holds a model"):
        save(other, tmp_path)
    save(other, tmp_path, overwrite=True)
    assert load(tmp_path).label == "darts"
