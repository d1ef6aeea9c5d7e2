"""CARNAS and DARTS through plain NasExperiment: python examples/carnas_vs_darts.py [DATA] [EPOCHS]"""

import sys

import torch
from nni.nas.experiment import NasExperiment
from nni.nas.space import model_context

from carnas_nni import CARNAS, DARTS, GraphEvaluator, GraphSpace, load_dataset

data = load_dataset(sys.argv[1] if len(sys.argv) > 1 else "ogbg-molbace")
epochs = int(sys.argv[2]) if len(sys.argv) > 2 else 20

for strategy in (CARNAS(t=0.49, mu=0.54, theta1=0.8, theta2=0.003), DARTS()):
    torch.manual_seed(0)
    evaluator = GraphEvaluator(data, epochs=epochs)
    experiment = NasExperiment(GraphSpace(data), evaluator, strategy)
    experiment.run()
    architecture = experiment.export_top_models(formatter="dict")[0]
    experiment.stop()

    if isinstance(strategy, CARNAS):
        model = strategy.supernet  # each graph keeps its own architecture; the export is a summary
    else:
        with model_context(architecture):  # DARTS picks one architecture, which is trained from scratch
            model = GraphSpace(data)
        GraphEvaluator(data, epochs=epochs).evaluate(model)

    print(f"{type(strategy).__name__} {architecture}: test score {evaluator.score(model, 'test'):.4f}")
