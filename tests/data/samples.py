"""Small inputs that the tests of data, predictions and guides share."""

import torch
from torch_geometric.data import Data

RINGS = [
    *(f"C1{'C' * n}{atom}1" for atom in "CNOS" for n in range(1, 6)),
    *("c1ccccc1", "c1ccncc1", "c1ccoc1", "c1ccsc1", "c1cncnc1"),
    *("c1cc[nH]c1", "c1ccc2ccccc2c1", "c1cscn1", "c1cocn1", "c1cnccn1"),
]
# Rows 2k and 2k + 1 share a scaffold. The odd rows are the acids.
MOLECULES = [side + ring for ring in RINGS for side in ("CC", "OC(=O)")]
ACID = [0, 1] * len(RINGS)


def write_csv(path, delimiter=",", **columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    path.write_text("".join(delimiter.join(map(str, row)) + "\n" for row in rows), encoding="utf-8")
    return path


def path_graphs(count=30, x=lambda n: None, y=lambda i: torch.tensor([i % 2]), **more):
    """Paths of 2 to 6 nodes. `x` takes the node count; `y` and the rest take the graph's number."""
    graphs = []
    for i in range(count):
        n = 2 + i % 5
        edge_index = torch.stack([torch.arange(n - 1), torch.arange(1, n)])
        graphs.append(Data(x(n), edge_index, y=y(i), num_nodes=n, **{k: make(i) for k, make in more.items()}))
    return graphs


def tu_files(name="TOY", count=12):
    """Graph g, from 0, is a path of 2 + g nodes. Its node labels count from 1."""
    parts = {"A": [], "graph_indicator": [], "node_labels": [], "graph_labels": []}
    for g in range(count):
        first = len(parts["node_labels"]) + 1
        parts["A"] += [f"{first + k + a}, {first + k + 1 - a}" for k in range(g + 1) for a in (0, 1)]
        parts["graph_indicator"] += [g + 1] * (g + 2)
        parts["node_labels"] += range(1, g + 3)
        parts["graph_labels"].append(-1 if g % 2 else 1)
    return {f"{name}_{part}.txt": "".join(f"{line}\n" for line in lines) for part, lines in parts.items()}


def write_tu(folder, files):
    folder.mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder
