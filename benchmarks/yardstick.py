"""A fixed, ordinary workload that makes timings comparable between machines: OGB's GINE baseline."""

import sys
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.nn import GINEConv, global_mean_pool

from carnas_nni.data.graphs import Graphs

sys.modules.setdefault("outdated", None)  # keeps ogb from asking for a newer version of itself
from ogb.graphproppred.mol_encoder import AtomEncoder, BondEncoder  # noqa: E402


class Yardstick(nn.Module):
    """Five GINE layers of 300, trained with Adam in batches of 32 from PyG's loader."""

    def __init__(self, outputs: int, width: int = 300, depth: int = 5) -> None:
        super().__init__()
        self.atoms = AtomEncoder(width)
        self.bonds = nn.ModuleList(BondEncoder(width) for _ in range(depth))
        self.convs = nn.ModuleList(
            GINEConv(
                nn.Sequential(
                    nn.Linear(width, 2 * width), nn.BatchNorm1d(2 * width), nn.ReLU(), nn.Linear(2 * width, width)
                )
            )
            for _ in range(depth)
        )
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for _ in range(depth))
        self.head = nn.Linear(width, outputs)

    def forward(self, data: Data) -> Tensor:
        x = self.atoms(torch.cat([data.x[:, :1], torch.zeros_like(data.x[:, :1]), data.x[:, 1:]], 1))  # no chirality
        for bonds, conv, norm in zip(self.bonds, self.convs, self.norms, strict=True):
            x = norm(conv(x, data.edge_index, bonds(data.edge_attr))).relu()
        return self.head(global_mean_pool(x, data.batch))


def data_list(graphs: Graphs) -> list[Data]:
    """Packed graphs as the list that PyG's loader takes."""
    spans = zip(pairwise(graphs.node_ptr.tolist()), pairwise(graphs.edge_ptr.tolist()), graphs.y, strict=True)
    return [
        Data(x=graphs.x[a:b], edge_index=graphs.edge_index[:, c:d], edge_attr=graphs.edge_attr[c:d], y=y[None])
        for (a, b), (c, d), y in spans
    ]
