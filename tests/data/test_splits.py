import numpy as np
import pandas as pd
import pytest
from data.samples import ACID, MOLECULES, RINGS
from hypothesis import given
from hypothesis import strategies as st

from carnas_nni import CarnasError, load_dataset
from carnas_nni.data import splits


def load(smiles, y, **options):
    return load_dataset(pd.DataFrame({"smiles": smiles, "y": y}), **options)


def ogb_parts(folder):
    return {p: pd.read_csv(folder / f"split/scaffold/{p}.csv.gz", header=None)[0].tolist() for p in splits.PARTS}


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("bace", "ogbg_molbace/mapping/mol.csv.gz"),
        ("esol", "ogbg_molesol/mapping/mol.csv.gz"),
        ("bbbp", "moleculenet/BBBP.csv.gz"),
    ],
)
def test_the_scaffold_split_is_ogbs(public_data, name, file):
    dataset = load_dataset(public_data / file, skip_invalid=True)
    assert {part: rows.tolist() for part, rows in dataset.parts.items()} == ogb_parts(public_data / f"ogbg_mol{name}")


def test_a_molecule_that_only_some_rdkit_releases_read_does_not_move_the_others():
    def held_out(extra):
        dataset = load([*MOLECULES, *extra], [*ACID, *[0] * len(extra)], skip_invalid=True)
        return [[s for s in dataset.part_smiles(part) if s not in extra] for part in ("valid", "test")]

    readable = held_out([f"C1{'C' * n}[Al]1C" for n in range(1, 5)])
    assert held_out([f"C1{'C' * n}[Al]1(C)(C)(C)(C)C" for n in range(1, 5)]) == readable != held_out(["junk"] * 4)


@given(st.lists(st.integers(0, 6), min_size=3, max_size=40).filter(lambda keys: len(set(keys)) >= 3))
def test_scaffolds_stay_whole_and_no_part_is_empty(keys):
    parts = splits.by_scaffold(keys).values()
    assert sorted(np.concatenate(list(parts))) == list(range(len(keys)))
    assert all(map(len, parts))
    assert sum(len({keys[row] for row in rows}) for rows in parts) == len(set(keys))


@pytest.mark.parametrize("split", [None, "random"])
@pytest.mark.parametrize("count", [5, 6, 7, 11, 21])
@pytest.mark.parametrize("smiles", [MOLECULES, ["C" * n for n in range(1, 30)]], ids=["rings", "chains"])
def test_a_few_molecules_can_be_trained_on(smiles, count, split):
    dataset = load(smiles[:count], [1, 1] + [0] * (count - 2), split=split)
    assert sorted(row for rows in dataset.parts.values() for row in rows.tolist()) == list(range(count))
    assert len(dataset.parts["test"])
    assert [dataset.part(part).y.unique().tolist() for part in ("train", "valid")] == [[0, 1], [0, 1]]


def test_three_molecules_do_for_regression_and_two_do_not():
    assert [len(rows) for rows in load(MOLECULES[:3], [0.5, 1.5, 4]).parts.values()] == [1, 1, 1]
    with pytest.raises(CarnasError, match="It takes 3"):
        load(MOLECULES[:2], [0.5, 1.5])


def test_a_task_whose_positives_share_a_scaffold():
    rare = [int(smiles.endswith(RINGS[-1])) for smiles in MOLECULES]
    dataset = load_dataset(pd.DataFrame({"smiles": MOLECULES, "acid": ACID, "rare": rare}))
    assert any("in valid, so roc_auc is undefined: 'rare'" in note for note in dataset.notes)
    with pytest.raises(CarnasError, match=r"no validation task can be scored.*--split random"):
        load(MOLECULES, rare)


def test_the_random_split_is_seeded_and_stratified():
    first, again, other = (load(MOLECULES, ACID, split="random", split_seed=seed) for seed in (0, 0, 1))
    assert first.digest == again.digest != other.digest
    assert [(len(rows), first.part(part).y.sum()) for part, rows in first.parts.items()] == [(48, 24), (6, 3), (6, 3)]


@pytest.mark.parametrize("name", ["NCI1", "PROTEINS"])
def test_the_size_rule_gives_the_stored_split(public_data, name):
    dataset = load_dataset(name)
    by_rule = splits.by_size(dataset.graphs.node_counts.numpy(), 0)
    for part, file in (("train", "train"), ("valid", "val"), ("test", "test")):
        stored = sorted(np.loadtxt(public_data / name / f"size_split/{file}_idx.txt", dtype=int))
        assert by_rule[part].tolist() == sorted(dataset.parts[part].tolist()) == stored
    assert dataset.schema.task.metric == "mcc"


def test_a_column_gives_the_split():
    def parts(words):
        frame = pd.DataFrame({"smiles": MOLECULES, "y": ACID, "Set": words})
        return {name: rows.tolist() for name, rows in load_dataset(frame, split="set").parts.items()}

    expected = {"train": list(range(10, 60)), "valid": [4, 5, 6, 7, 8, 9], "test": [0, 1, 2, 3]}
    assert parts(["TEST"] * 4 + ["Validation"] * 6 + ["train "] * 50) == expected
    held_out = parts(["test"] * 20 + ["train"] * 40)
    assert [len(rows) for rows in held_out.values()] == [36, 4, 20]
    with pytest.raises(CarnasError, match="row 0: 'tst'"):
        parts(["tst"] + ["train"] * 59)
    with pytest.raises(CarnasError, match="'test' is empty"):
        parts(["train"] * 60)
