import explanations as benchmark
import numpy as np
import pytest
import torch
from explaining.models import molecule_model, untrained
from sklearn.metrics import roc_auc_score
from torch_geometric.data import Batch
from torch_geometric.explain import GNNExplainer, fidelity, groundtruth_metrics, unfaithfulness
from toys import BINARY, THREE, tiny_motifs

from carnas_nni import CarnasError, explain, predict, pyg_explainer, pyg_graphs
from carnas_nni.schema import Task

SMILES = ["CC(=O)Nc1ccccc1", "CCO", "[Ne]", "c1ccc2[nH]ccc2c1"]
VALUE = Task(kind="regression", names=("y",), metric="rmse", mean=(5.0,), scale=(2.0,))


def batch_of(model):
    batch = Batch.from_data_list(pyg_graphs(model, SMILES))
    return (batch.x, batch.edge_index), {"edge_attr": batch.edge_attr, "batch": batch.batch}


@pytest.mark.parametrize("ensemble", [1, 2])
@pytest.mark.parametrize(
    ("task", "link", "columns"),
    [(BINARY, torch.sigmoid, "pred_"), (THREE, lambda z: z.softmax(1), "prob_"), (VALUE, torch.clone, "pred_")],
)
def test_pyg_sees_our_predictions_and_scores(task, link, columns, ensemble):
    model = molecule_model(task, ensemble=ensemble)
    args, rest = batch_of(model)
    soft, hard = (pyg_explainer(model, hard=hard)(*args, **rest) for hard in (False, True))
    edges = explain(model, SMILES).edges
    assert np.allclose(link(soft.prediction), predict(model, SMILES).filter(like=columns).squeeze(), atol=1e-5)
    assert np.allclose(soft.edge_mask, edges["score"].repeat(2), atol=1e-5)
    assert hard.edge_mask.tolist() == edges["causal"].repeat(2).tolist()


def test_pygs_mask_reaches_the_messages_and_leaves_again():
    model = molecule_model()
    (x, edge_index), rest = batch_of(model)
    explainer, mask = pyg_explainer(model), torch.rand(edge_index.shape[1])
    plain = explainer.get_prediction(x, edge_index, **rest)
    masked = explainer.get_masked_prediction(x, edge_index, edge_mask=mask, **rest)
    direct = model.members[0].network(Batch(x=x, edge_index=edge_index, edge_mask=mask, **rest))[:, 0]
    assert torch.allclose(masked, direct, atol=1e-5) and not torch.allclose(masked, plain, atol=1e-4)
    assert torch.equal(explainer.get_prediction(x, edge_index, **rest), plain)


@pytest.mark.parametrize("method", ["carnas", "gsat", "gat"])
def test_gnnexplainer_gets_a_gradient_for_every_edge(method):
    model = molecule_model(method=method)
    [graph] = pyg_graphs(model, SMILES[:1])
    found = pyg_explainer(model, GNNExplainer(epochs=3))(graph.x, graph.edge_index, edge_attr=graph.edge_attr)
    assert (found.edge_mask > 0).all()  # PyG zeroes the edges whose gradient is zero.
    network = model.members[0].network
    assert not network.training and all(weight.grad is None for weight in network.parameters())


def test_pygs_metrics_work():
    motifs = tiny_motifs()
    model = untrained(motifs.schema, motifs.graphs)
    batch = Batch.from_data_list(pyg_graphs(model, motifs)[:20])
    explainer = pyg_explainer(model)
    found = explainer(batch.x, batch.edge_index, batch=batch.batch)
    auroc = groundtruth_metrics(found.edge_mask, batch.edge_truth.float(), "auroc")
    assert auroc == pytest.approx(roc_auc_score(batch.edge_truth, found.edge_mask), abs=1e-4)
    found.edge_mask = torch.ones_like(found.edge_mask)
    batch.edge_mask = 1 - found.edge_mask
    flipped = (model.members[0].network(batch).argmax(1) != found.target).float().mean().item()
    assert fidelity(explainer, found) == pytest.approx((flipped, 0))
    assert unfaithfulness(explainer, found) == pytest.approx(0, abs=1e-5)
    nodes = pyg_explainer(model, GNNExplainer(epochs=2), node_mask_type="object")
    assert nodes(batch.x, batch.edge_index, batch=batch.batch).node_mask.any()


def test_mistakes_are_named():
    model = molecule_model()
    with pytest.raises(CarnasError, match="no edge scores"):
        pyg_explainer(molecule_model(method="gin"))
    with pytest.raises(CarnasError, match="float node features"):
        pyg_explainer(model, GNNExplainer(), node_mask_type="object")
    with pytest.raises(CarnasError, match="pass edge_attr"):
        pyg_explainer(model)(*batch_of(model)[0])
    with pytest.raises(CarnasError, match="Row 1"):
        pyg_graphs(model, ["C", "c1ccc"])


def test_the_benchmark_keeps_gsats_graphs_of_mutagenicity(public_data):
    dataset = benchmark.load("Mutagenicity", {})
    kept = torch.cat(list(dataset.parts.values()))
    assert dataset.graphs.y[kept, 0].long().bincount().tolist() == [1015, 1936]
    assert benchmark.has_marks(dataset)[kept].sum() == 1015


def test_the_benchmark_runs(tmp_path):
    settings = {"epochs": 1, "width": 8, "spmotif_scale": 0.005, "method": "dir"}
    lines = list(benchmark.measure("spmotif-0.9", tmp_path, 2, 2, settings))
    assert [line.split(" | ")[1] for line in lines] == ["dir", "GNNExplainer", "random"]
    assert "true motif" in (tmp_path / "spmotif-0.9" / "report.html").read_text()
