import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor
from toys import BINARY, THREE, write_molecules

from carnas_nni import CarnasError, load_dataset
from carnas_nni.baselines.forest import Forest, Grove, morgan_counts


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("constant", [False, True])
def test_the_stored_arrays_predict_as_scikit_learn_does(outputs, constant):
    draw = np.random.default_rng(0)
    x, new = draw.poisson(2, (2, 80, 12)).astype(np.uint8)
    y = np.ones((80, outputs)) if constant else x[:, :outputs] + draw.normal(size=(80, outputs))
    forest = RandomForestRegressor(20, random_state=0).fit(x, y.squeeze())
    ours = Grove.from_sklearn(forest, np.arange(outputs)).predict(new)
    np.testing.assert_allclose(ours.squeeze(), forest.predict(new), atol=1e-6)


@pytest.fixture
def molecules(tmp_path):
    return load_dataset(write_molecules(tmp_path / "m.csv"), targets=["active"])


def test_a_missing_label_is_not_read_as_zero(molecules):
    active = molecules.graphs.y.numpy()[:, 0]
    y = np.stack([active, np.where(active == 1, 1, np.nan), np.full(60, np.nan)], 1)
    schema = molecules.schema.model_copy(update={"task": BINARY.model_copy(update={"names": ("a", "b", "c")})})
    pred = Forest.fit(molecules.smiles, y, schema, trees=30, seed=0, jobs=1).predict(molecules.smiles)
    assert ((pred[:, 0] > 0.5) == active).all() and (pred[:, 1] == 1).all() and (pred[:, 2] == 0.5).all()


def test_class_probabilities_sum_to_one(molecules):
    y, schema = np.arange(60.0)[:, None] % 3, molecules.schema.model_copy(update={"task": THREE})
    pred = Forest.fit(molecules.smiles, y, schema, trees=30, seed=0, jobs=1).predict(molecules.smiles)
    np.testing.assert_allclose(pred.sum(1), 1, atol=1e-6)
    assert (pred.argmax(1) == y[:, 0]).all()


def test_fingerprints_count_each_environment(molecules):
    # Benzene has six atoms, each with one environment of radius 0, 1 and 2.
    assert sorted(morgan_counts(["c1ccccc1"], molecules.schema)[0])[-4:] == [0, 6, 6, 6]


def test_a_disputed_valence_has_a_fingerprint_and_a_wrong_one_has_none(molecules):
    disputed, benzene = morgan_counts(["C1=CC=CC=C1[Al](F)(F)(F)(F)(F)F", "c1ccccc1"], molecules.schema)
    assert disputed[benzene.argmax()] > 0
    with pytest.raises(CarnasError, match="valence"):
        morgan_counts(["FC(F)(F)(F)F"], molecules.schema)
