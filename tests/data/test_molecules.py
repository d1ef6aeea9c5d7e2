import sys

import numpy as np
import pandas as pd
import pytest
import torch
from rdkit import Chem

from carnas_nni.data.molecules import atom_numbers, featurise, parse_smiles
from carnas_nni.schema import Featuriser

KEEP, LARGEST = Featuriser(), Featuriser(salts="largest")
ODD = [
    *("[Ne]", "[K+].[I-]", "CO", "[CH3]", "*CC", "[Fe+7]", "[2H]OC", "[H][H]", "CN(=O)=O", "N->[Pt](Cl)Cl"),
    *("FS(F)(F)(F)(F)F", "C/C=C/C", "C/C=C\\C#N", "[H]/N=C(/C)CC", "C[C@H](N)C(=O)O", "C/C(F)=C(\\Cl)CC"),
]


def assert_equal_to_ogb(smiles):
    sys.modules.setdefault("outdated", None)
    from ogb.utils.mol import smiles2graph

    ours, theirs = featurise(smiles, KEEP).graphs, [smiles2graph(text) for text in smiles]
    assert ours.node_counts.tolist() == [graph["num_nodes"] for graph in theirs]
    assert np.array_equal(ours.x, np.delete(np.concatenate([graph["node_feat"] for graph in theirs]), 1, axis=1))
    assert np.array_equal(ours.edge_attr, np.concatenate([graph["edge_feat"] for graph in theirs]))
    assert np.array_equal(ours.edge_index, np.concatenate([graph["edge_index"] for graph in theirs], axis=1))


def contents(smiles, featuriser=KEEP):
    graph = featurise([smiles], featuriser).graphs
    bonds = torch.cat([*graph.x[graph.edge_index], graph.edge_attr], dim=1)
    return sorted(graph.x.tolist()), sorted(bonds.tolist())


def test_odd_molecules_equal_ogbs():
    assert_equal_to_ogb(ODD)


def test_drugs_equal_ogbs(public_data):
    assert_equal_to_ogb(pd.read_csv(public_data / "moleculenet/sider.csv.gz")["smiles"].tolist()[::5])


@pytest.mark.parametrize("featuriser", [KEEP, LARGEST])
def test_features_do_not_depend_on_the_writing(featuriser):
    for smiles in [*ODD, "CCO.CCN", "CC(=O)Nc1ccccc1"]:
        for other in Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(smiles), 5, randomSeed=1):
            assert contents(other, featuriser) == contents(smiles, featuriser), other


def test_stereo_in_a_cxsmiles_suffix_is_the_same_stereo():
    assert contents("CC=CC |t:1|") == contents("C/C=C/C") != contents("C/C=C\\C")


@pytest.mark.parametrize(
    ("smiles", "reason"),
    [
        ("c1ccc", "ring"),
        (" ", "blank"),
        ("FC(F)(F)(F)F", "valence"),
        ("c1cccc1", "kekulize"),
        ("CC(O", "bracket"),
        ("CC O", "space"),
        ("CC\nO", "character"),
        ("CC\u041e", "character"),
        pytest.param("C" * 1001, "limit is 1,000", id="atoms"),
        pytest.param("C" * 10**6, "limit is 10,000", id="characters"),
    ],
)
def test_an_unreadable_smiles_has_a_reason_and_makes_no_noise(smiles, reason, capfd):
    result = featurise(["C", smiles, "CO"], KEEP)
    assert (result.rows, list(result.errors), result.graphs.node_counts.tolist()) == ([0, 2], [1], [1, 2])
    assert reason in result.errors[1]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("smiles", "featuriser", "numbers"),
    [
        ("Cl.NCC", KEEP, [0, 1, 2, 3]),
        ("Cl.NCC", LARGEST, [1, 2, 3]),
        ("[H]OC([H])([2H])C", KEEP, [1, 2, 4, 5]),
        ("[H]Cl.C1.[Na+].[H]OC1", LARGEST, [2, 5, 6]),
        ("[H]/N=C(/C)CC", KEEP, [0, 1, 2, 3, 4, 5]),
    ],
)
def test_nodes_map_back_to_the_atoms_as_written(smiles, featuriser, numbers):
    written = Chem.MolFromSmiles(smiles, sanitize=False)
    assert atom_numbers(smiles, featuriser) == numbers
    seen = [atom.GetSymbol() for atom in parse_smiles(smiles, featuriser).GetAtoms()]
    assert seen == [written.GetAtomWithIdx(number).GetSymbol() for number in numbers]
