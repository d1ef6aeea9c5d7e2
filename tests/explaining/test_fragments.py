from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
from explaining.models import molecule_model
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from toys import write_molecules

from carnas_nni import explain
from carnas_nni.explaining.fragments import MOST_EDGES, graph_name, pieces


def by_peeling(graph):
    """The definition: split into components, and take the lowest edges off those that are too large."""
    for nodes in nx.connected_components(graph):
        part = nx.Graph(graph.subgraph(nodes))
        if len(part.edges) > MOST_EDGES:
            lowest = min(score for *_, score in part.edges(data="score"))
            part.remove_edges_from([(u, v) for u, v, score in part.edges(data="score") if score == lowest])
            yield from by_peeling(part)
        elif part.edges:
            yield sorted(number for *_, number in part.edges(data="number"))


@given(st.integers(0, 2**20), st.integers(0, 60))
def test_pieces_follow_their_definition(seed, count):
    graph = nx.gnm_random_graph(35, count, seed)
    scores = np.random.default_rng(seed).integers(12, size=count) / 12
    for number, edge in enumerate(graph.edges):
        graph.edges[edge].update(number=number, score=scores[number])
    assert sorted(pieces(list(graph.edges), scores)) == sorted(by_peeling(graph))


def test_small_graphs_share_a_name_exactly_if_they_are_isomorphic():
    def name(graph):
        return graph_name(((),) * len(graph), tuple((u, v, 0) for u, v in graph.edges))

    atlas = [graph for graph in nx.graph_atlas_g() if 0 < len(graph.edges) <= MOST_EDGES and nx.is_connected(graph)]
    assert len({name(graph) for graph in atlas}) == len(atlas) > 100
    assert all(name(g) == name(nx.relabel_nodes(g, {n: len(g) - 1 - n for n in g})) for g in atlas)


def test_whole_molecules_are_counted_by_their_canonical_smiles():
    smiles = ["OCC", "CCO", "C(O)C.CCO", "c1ccccc1", "C[N+](=O)[O-]", "CS(=O)(=O)Cl"]
    found = explain(molecule_model(t=1), smiles).fragments.groupby("fragment")["graphs"].sum()
    assert found.to_dict() == {"CCO": 3} | {Chem.CanonSmiles(text): 1 for text in smiles[3:]}


def test_each_fragment_is_a_pattern_of_causal_bonds_in_its_example(tmp_path):
    smiles = [*pd.read_csv(write_molecules(tmp_path / "m.csv"))["smiles"], "c1ccc2[nH]ccc2c1", "c1ccccc1-c1ccncc1"]
    found = explain(molecule_model(), smiles)
    sizes = found.rows["class"].value_counts()
    assert len(found.fragments) > 10
    for line in found.fragments.to_dict("records"):
        edges = found.edges.query(f"row == {line['example_row']} and causal")
        causal = set(map(frozenset, edges[["source", "target"]].values.tolist()))
        pattern = Chem.MolFromSmarts(line["fragment"])
        bonds = [pair for pair in combinations(range(pattern.GetNumAtoms()), 2) if pattern.GetBondBetweenAtoms(*pair)]
        matches = Chem.MolFromSmiles(smiles[line["example_row"]]).GetSubstructMatches(pattern, uniquify=False)
        assert any({frozenset((match[u], match[v])) for u, v in bonds} <= causal for match in matches)
        assert len(bonds) == line["bonds"] and line["share"] == line["graphs"] / sizes[line["class"]]
