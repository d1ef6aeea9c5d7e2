"""CARNAS and DARTS under real NNI."""

import runpy
import sys
from pathlib import Path

import nni
import pytest
import torch
from nni.nas import strategy as stock
from nni.nas.evaluator.pytorch import Lightning, LightningModule, Trainer
from nni.nas.experiment import NasExperiment
from nni.nas.nn.pytorch import LayerChoice, ModelSpace
from torch import nn
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import ChebConv, GATv2Conv, TAGConv, global_mean_pool
from toys import SMALL, tiny_motifs

from carnas_nni import CARNAS, DARTS, CarnasError, GraphEvaluator, GraphSpace, load, search
from carnas_nni.nn.mixture import per_graph_layers

pytestmark = pytest.mark.filterwarnings("ignore:When using training service", "ignore::UserWarning:pytorch_lightning")


class OwnSpace(ModelSpace):
    """Other candidates, a list for a dict, a label used twice, and a choice after the readout."""

    def __init__(self, width=8):
        super().__init__()
        self.stem = nn.Linear(4, width)
        self.convs = nn.ModuleList(
            LayerChoice(
                {"cheb": ChebConv(width, width, 2), "tag": TAGConv(width, width), "v2": GATv2Conv(width, width)},
                label="conv",
            )
            for _ in range(2)
        )
        self.head = LayerChoice([nn.Linear(width, 3), nn.Sequential(nn.Tanh(), nn.Linear(width, 3))], label="head")

    def forward(self, batch):
        x = self.stem(batch.x)
        for conv in self.convs:
            x = conv(x, edge_index=batch.edge_index).relu()
        return self.head(global_mean_pool(x, batch.batch))


@nni.trace
class OwnSteps(LightningModule):
    def __init__(self):
        super().__init__()
        self.trained_on, self.validations = set(), 0

    def training_step(self, batch, batch_idx):
        self.trained_on |= set(batch.number.tolist())
        return nn.functional.cross_entropy(self.model(batch), batch.y)

    def validation_step(self, batch, batch_idx):
        self.log("accuracy", (self.model(batch).argmax(1) == batch.y).float().mean(), batch_size=batch.num_graphs)

    def on_validation_epoch_end(self):
        self.validations += 1

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), 0.01)


def own_evaluator():
    graphs = [
        Data(x=torch.rand(5, 4), edge_index=torch.randint(5, (2, 8)), y=torch.tensor([k % 3]), number=k)
        for k in range(30)
    ]
    trainer = Trainer(
        max_epochs=2, logger=False, enable_checkpointing=False, enable_progress_bar=False, num_sanity_val_steps=0
    )
    loaders = {
        "train_dataloaders": DataLoader(graphs[:20], 8, shuffle=True),
        "val_dataloaders": DataLoader(graphs[20:], 8),
    }
    return Lightning(OwnSteps(), trainer, **loaders)


@pytest.fixture(autouse=True)
def scratch_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("NNI_CONFIG_DIR", str(tmp_path))
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def data():
    return tiny_motifs()


def run(space, evaluator, strategy):
    experiment = NasExperiment(space, evaluator, strategy)
    experiment.run()
    experiment.stop()
    return experiment


def test_carnas_under_nas_experiment_exports_a_summary_and_says_so(data):
    strategy, evaluator = CARNAS(t=0.4, mu=0.6, theta1=0.85, theta2=0.005), GraphEvaluator(data, epochs=2)
    experiment = run(GraphSpace(data, depth=2, width=8), evaluator, strategy)
    with pytest.warns(UserWarning, match="only a summary"):
        probs = strategy.export_probs()
    with pytest.warns(UserWarning, match="only a summary"):
        top, instance = (experiment.export_top_models(formatter=form)[0] for form in ("dict", "instance"))
    assert top == {label: max(weights, key=weights.get) for label, weights in probs.items()}
    assert list(probs) == ["layer0", "layer1"] and sum(probs["layer0"].values()) == pytest.approx(1)
    assert not per_graph_layers(instance) and instance(data.part("valid").batch()).shape == (30, 3)
    assert strategy.supernet.carnas_customizer.settings.t == 0.4
    assert [record["epoch"] for record in evaluator.monitor.history] == [1, 2]
    assert {"pred", "cpred", "arch", "op", "sigma"} <= evaluator.monitor.history[0].keys()
    assert evaluator.score(strategy.supernet) > 0


def test_nnis_stock_darts_runs_on_the_same_space_and_evaluator(data):
    experiment = run(GraphSpace(data, depth=2, width=8), GraphEvaluator(data, epochs=2), stock.DARTS())
    assert experiment.export_top_models(formatter="dict")[0].keys() == {"layer0", "layer1"}


@pytest.mark.filterwarnings("ignore:CARNAS gives each graph")
@pytest.mark.parametrize("strategy", [CARNAS, DARTS])
def test_a_users_own_space_and_evaluator_validate_and_never_train_on_validation_graphs(strategy):
    evaluator = own_evaluator()
    top = run(OwnSpace(), evaluator, strategy()).export_top_models(formatter="dict")[0]
    assert top["conv"] in ("cheb", "tag", "v2") and top["head"] in (0, 1)
    assert evaluator.module.trained_on == set(range(20))
    assert evaluator.module.validations == 2 and "accuracy" in evaluator.trainer.callback_metrics


def test_every_parameter_on_a_users_own_space_learns():
    strategy = CARNAS()
    net, evaluator = strategy.mutate_model(OwnSpace()), strategy.mutate_evaluator(own_evaluator())
    evaluator.module.set_model(net)
    before = {name: p.clone() for name, p in net.named_parameters()}
    evaluator.evaluate(net)
    assert any("scorer" in name for name in before)
    assert [name for name, p in net.named_parameters() if torch.equal(p, before[name])] == []


def test_darts_cuts_the_training_split_in_two(data):
    evaluator = DARTS(share=0.2).mutate_evaluator(GraphEvaluator(data))
    weights, alphas = (set(evaluator.train_dataloaders[key].graphs.x[:, 0].tolist()) for key in ("train", "val"))
    assert len(evaluator.train_dataloaders["val"].graphs) == 18
    assert not weights & alphas and weights | alphas == set(data.part("train").x[:, 0].tolist())


@pytest.mark.parametrize("method", ["carnas", "darts", "random"])
def test_a_model_on_a_users_own_space_reloads_with_that_space(data, tmp_path, method):
    result = search(data, tmp_path / "run", space=OwnSpace(), method=method, epochs=1, progress=False, **SMALL)
    valid = data.part("valid")
    again = load(tmp_path / "run", space=OwnSpace())
    assert (again.infer(valid).mean.argmax(1) == valid.y[:, 0].numpy()).mean() == result.valid
    with pytest.raises(CarnasError, match=r"space=OwnSpace\("):
        load(tmp_path / "run")
    with pytest.raises(CarnasError, match="do not fit the given space"):
        load(tmp_path / "run", space=OwnSpace(width=16))


def test_a_run_on_the_built_in_space_is_not_taken_for_one_on_the_users(data, tmp_path):
    search(data, tmp_path, epochs=1, progress=False, **SMALL)
    with pytest.raises(CarnasError, match="built-in space, not on OwnSpace"):
        search(data, tmp_path, space=OwnSpace(), resume=True, epochs=1, progress=False, **SMALL)


def test_a_run_is_not_resumed_on_another_space_with_the_same_weights(data, tmp_path):
    class Other(OwnSpace):
        def forward(self, batch):
            return -super().forward(batch)

    search(data, tmp_path, space=OwnSpace(), epochs=1, progress=False, **SMALL)
    with pytest.raises(CarnasError, match="on OwnSpace, not on Other"):
        search(data, tmp_path, space=Other(), resume=True, epochs=1, progress=False, **SMALL)


@pytest.mark.parametrize(("given", "gates"), [({"preset": "paper"}, "hard"), ({"degrees": 0}, "soft")])
def test_the_strategy_takes_a_preset_and_the_customizers_shape(given, gates):
    strategy = CARNAS(**given)
    run(OwnSpace(), own_evaluator(), strategy)
    customizer = strategy.supernet.carnas_customizer
    assert customizer.settings.gates == gates and customizer.encoder.nodes.by_degree is None


def test_mistakes_are_refused_at_construction(data):
    with pytest.raises(CarnasError, match="Did you mean 'theta1'"):
        CARNAS(thetta1=1)
    with pytest.raises(CarnasError, match=r"t=1\.5"):
        CARNAS(t=1.5)
    with pytest.raises(CarnasError, match="Unknown setting 'epochs'"):
        GraphSpace(data, epochs=3)
    with pytest.raises(CarnasError, match="Give degrees to the space"):
        CARNAS(degrees=2).mutate_model(GraphSpace(data, degrees=3))
    with pytest.raises(CarnasError, match="already searched"):
        CARNAS().mutate_model(CARNAS().mutate_model(OwnSpace()))


@pytest.mark.filterwarnings("ignore:CARNAS gives each graph")
def test_the_example_prints_both_scores(public_data, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["carnas_vs_darts.py", "MUTAG", "2"])
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "carnas_vs_darts.py"))
    scores = [line for line in capsys.readouterr().out.splitlines() if "test score" in line]
    assert [line.split()[0] for line in scores] == ["CARNAS", "DARTS"]
    assert all(0 < float(line.split()[-1]) <= 1 for line in scores)
