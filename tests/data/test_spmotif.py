import networkx as nx
import numpy as np
import pytest
import torch

from carnas_nni import CarnasError, load_dataset
from carnas_nni.data.describe import describe_parts

MOTIFS = [nx.cycle_graph(5), nx.house_graph(), nx.complete_bipartite_graph(2, 3)]


@pytest.fixture(scope="module")
def full():
    return load_dataset("spmotif-0.9")


def as_networkx(graphs, number):
    one = graphs.subset(torch.tensor([number]))
    return one, nx.Graph(one.edge_index.T.tolist())


def test_sizes_are_the_published_ones(full):
    table = describe_parts(full).set_index("part")
    assert table["graphs"].to_dict() == {"train": 9000, "valid": 3000, "test": 6000, "test_small": 6000}
    assert table["mean nodes"].tolist() == pytest.approx([26.17, 26.17, 89.72, 26.17], rel=0.02)
    assert table["mean edges"].tolist() == pytest.approx([36.28, 36.28, 131.9, 36.28], rel=0.02)


@pytest.mark.parametrize("part", ["train", "test"])
def test_the_marked_edges_are_the_motif_of_the_class(full, part):
    graphs = full.part(part)
    for number in range(60):
        one, whole = as_networkx(graphs, number)
        assert nx.is_connected(whole) and whole.number_of_edges() == one.edge_index.shape[1]
        assert (one.edge_index[0] < one.edge_index[1]).all()
        assert nx.is_isomorphic(nx.Graph(one.edge_index.T[one.edge_truth].tolist()), MOTIFS[int(one.y)])


@pytest.mark.parametrize(("part", "share"), [("train", 0.9), ("valid", 1 / 3), ("test_small", 1 / 3)])
def test_only_training_is_biased(full, part, share):
    graphs = full.part(part)
    cranes = (graphs.y[:, 0] == 2).nonzero()[:500, 0].tolist()
    has_a_hub = [as_networkx(graphs, number)[1].degree[0] >= 14 for number in cranes]
    assert np.mean(has_a_hub) == pytest.approx(share, abs=0.06)


def test_parts_have_their_own_streams():
    first, again, seeded, large = (
        load_dataset("spmotif-0.7", spmotif_scale=0.01, **options)
        for options in ({}, {}, {"split_seed": 1}, {"spmotif_valid": "large"})
    )
    assert first.digest == again.digest != seeded.digest
    assert all(torch.equal(first.part(part).x, large.part(part).x) for part in ("train", "test"))
    assert large.part("valid").node_counts.median() > 60 > first.part("valid").node_counts.max()


def test_undirected_adds_the_reverse_of_each_edge():
    one, both = (load_dataset(f"spmotif-0.8{end}", spmotif_scale=0.01).graphs for end in ("", "-undirected"))
    assert torch.equal(both.edge_index[:, ::2], one.edge_index)
    assert torch.equal(both.edge_index[:, 1::2], one.edge_index.flip(0))
    assert torch.equal(both.edge_truth[1::2], one.edge_truth)


def test_cigas_builds():
    struc, mixed = (load_dataset(f"spmotif-{build}-0.6", spmotif_scale=0.4) for build in ("struc", "mixed"))
    assert struc.part("train").node_counts.double().mean() == pytest.approx(23.14, rel=0.03)
    for part, share in (("train", 0.6), ("test", 1 / 3)):
        graphs = mixed.part(part)
        assert (graphs.x[graphs.node_ptr[:-1]] == graphs.y).double().mean() == pytest.approx(share, abs=0.04)


@pytest.mark.parametrize("name", ["spmotif", "spmotif-1.5", "spmotif-mixd-0.9"])
def test_a_wrong_name_shows_the_right_form(name):
    with pytest.raises(CarnasError, match="spmotif-<b>"):
        load_dataset(name)
