"""What a run's page needs from the data. Seeded samples keep the cost flat, whatever the size of the set."""

import dataclasses
from collections import Counter
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from rdkit import Chem, DataStructs, rdBase
from rdkit.Chem import rdFingerprintGenerator

from carnas_nni._load import load
from carnas_nni.data.dataset import Dataset
from carnas_nni.data.describe import describe_parts
from carnas_nni.data.inputs import Chunk
from carnas_nni.errors import StorageError
from carnas_nni.explaining.abilities import can_explain
from carnas_nni.explaining.classes import Target
from carnas_nni.explaining.findings import LARGEST_PICTURE, Findings
from carnas_nni.explaining.survey import Explained, Survey
from carnas_nni.files import read_json, write_text
from carnas_nni.model import Model
from carnas_nni.reporting.records import OBSERVATIONS, Observations, PartFacts, RunScores, read_record
from carnas_nni.run_folder import METRICS, RUN
from carnas_nni.storage import read_header

_EXPLAINED, _EXPLAINED_EDGES, _PICTURES, _EASY_TO_READ = 600, 30_000, 12, 90
_REFERENCES, _QUERIES = 1500, 200


def _shuffled(rows: torch.Tensor) -> np.ndarray:
    return np.random.default_rng(0).permutation(rows.numpy())


def _in_turns(classes: np.ndarray) -> list[int]:
    """All positions, taking one of each class in turn, so that a rare class is in every long prefix."""
    by_class = [np.flatnonzero(classes == number).tolist() for number in np.unique(classes)]
    return [position for position in chain(*zip_longest(*by_class)) if position is not None]


def _findings(model: Model, dataset: Dataset, part: str) -> Findings:
    task, rows = dataset.schema.task, _shuffled(dataset.parts[part])
    y = np.asarray(dataset.graphs.y)[rows]
    # Of several targets, the one whose smaller class is largest has the most to show.
    targets = [Target(task, column) for column in range(len(task.names))]
    target = max(targets, key=lambda one: np.bincount(one.of_labels(y) + 1, minlength=3)[1:].min())
    chosen = _in_turns(target.of_labels(y))[:_EXPLAINED]
    edges = dataset.graphs.edge_counts.numpy()[rows[chosen]]
    chosen = chosen[: np.searchsorted(edges.cumsum(), _EXPLAINED_EDGES) + 1]
    rows, y = rows[chosen], y[chosen]
    graphs, classes = dataset.graphs.subset(torch.from_numpy(rows)), target.of_labels(y)
    smiles = None if dataset.smiles is None else [dataset.smiles[row] for row in rows]
    explained = Explained.of(model, Chunk(pd.DataFrame(), graphs, rows.tolist(), smiles))
    survey = Survey(model, target)
    survey.add(explained, classes)
    sizes = graphs.node_counts.numpy()
    drawn = np.flatnonzero(sizes <= min(max(_EASY_TO_READ, sizes.min()), LARGEST_PICTURE))
    drawn = drawn[_in_turns(classes[drawn])[:_PICTURES]] if explained.bonds else drawn[:0]
    for graph in sorted(drawn.tolist(), key=lambda graph: classes[graph]):
        label = f"{y[graph, target.column]:.3g}" if task.kind == "regression" else target.classes[classes[graph]]
        title = (f"Label {label}" if label[0] in "-0123456789" else label) if classes[graph] >= 0 else "No label"
        caption = target.describe(explained.seen.prediction[graph])
        survey.pictures.append(explained.picture(graph, title, caption))
    return survey.findings()


def _similarities(dataset: Dataset) -> tuple[int, dict[str, list[float]]]:
    """How many training molecules serve as references, and each part's similarities to the nearest."""
    smiles = dataset.smiles
    if smiles is None:
        return 0, {}
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2)

    def fingerprints(rows: np.ndarray) -> list[DataStructs.ExplicitBitVect]:
        with rdBase.BlockLogs():
            return [morgan.GetFingerprint(mol) for row in rows if (mol := Chem.MolFromSmiles(smiles[row]))]

    references, found = fingerprints(_shuffled(dataset.parts["train"])[:_REFERENCES]), {}
    if len(references) < 2:
        return 0, {}
    for part, rows in dataset.parts.items():
        queries = references[:_QUERIES] if part == "train" else fingerprints(_shuffled(rows)[:_QUERIES])
        rank = -2 if part == "train" else -1  # A training molecule's nearest is itself.
        similar = (DataStructs.BulkTanimotoSimilarity(query, references) for query in queries)
        found[part] = [round(float(np.partition(values, rank)[rank]), 3) for values in similar]
    return len(references), found


def store_observations(folder: Path, dataset: Dataset, model: Model | None) -> None:
    header, scored = read_header(folder), read_record(folder / METRICS, RunScores).parts
    if read_json(folder / RUN).get("digest") != dataset.digest:
        raise StorageError(f"{folder} was trained on other data, labels or split than {dataset.name}.")
    seen = dataclasses.replace(dataset, parts={name: dataset.parts[name] for name in ("train", *scored)})
    references, similarities = _similarities(seen)
    parts = {
        name: PartFacts(
            graphs=graphs,
            mean_nodes=nodes,
            mean_edges=edges,
            labels=labels,
            sizes=Counter(seen.graphs.node_counts[seen.parts[name]].tolist()),
            unusual=0 if name == "train" else sum(map(bool, header.domain.flags(seen.part(name)))) / graphs,
            similarity=tuple(similarities.get(name, ())),
        )
        for name, graphs, nodes, edges, labels in describe_parts(seen).itertuples(index=False)
    }
    tests = [name for name in scored if name.startswith("test")]
    part = min(tests, key=lambda name: parts[name].mean_nodes, default="valid")  # Small graphs make clear pictures.
    observations = Observations(
        parts=parts,
        references=references,
        notes=dataset.notes if "test" in scored else (),  # They may tell of the test part.
        part=part,
        findings=_findings(model or load(folder), seen, part) if can_explain(header.settings) else None,
    )
    write_text(folder / OBSERVATIONS, observations.model_dump_json())
