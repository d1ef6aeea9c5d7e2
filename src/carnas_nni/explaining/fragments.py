"""Cutting a causal subgraph into small connected fragments, and naming them so that equal ones match."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

import networkx as nx
import numpy as np
from rdkit import Chem
from scipy.cluster.hierarchy import DisjointSet

MOST_EDGES = 8
_TIE = 1e-5
_BOND_TYPES = [Chem.BondType.names[n] for n in ("SINGLE", "DOUBLE", "TRIPLE", "AROMATIC", "UNSPECIFIED")]
_NEEDLESS_BRACKETS = re.compile(r"\[(Cl|Br|[BCNOPSFIbcnops])\]")

Nodes = tuple[tuple[int, ...], ...]
Edges = tuple[tuple[int, int, int], ...]


def pieces(ends: Sequence[Sequence[int]], scores: np.ndarray) -> list[list[int]]:
    """The connected pieces of a graph, as positions in `ends`.

    A piece of more than `MOST_EDGES` edges would hardly recur, so it loses its lowest-scoring edges until
    it falls into pieces that are small enough. Edges that tie go together: node numbers decide nothing.
    """
    order = np.argsort(-scores)
    tiers = (np.diff(scores[order], prepend=np.inf) < -_TIE).cumsum().tolist()
    joined = DisjointSet(node for pair in ends for node in pair)
    edges: dict[int, list[int]] = {}
    small: dict[int, list[list[int]]] = {}
    for _, tied in groupby(zip(tiers, order.tolist(), strict=True), key=lambda entry: entry[0]):
        tier = [edge for _, edge in tied]
        for edge in tier:
            one, other = (joined[node] for node in ends[edge])
            joined.merge(one, other)
            root = joined[one]
            edges[root] = [*edges.pop(one, ()), *edges.pop(other, ()), edge][: MOST_EDGES + 1]
            small[root] = [*small.pop(one, ()), *small.pop(other, ())]
        for root in {joined[ends[edge][0]] for edge in tier}:
            if len(edges[root]) <= MOST_EDGES:
                small[root] = [sorted(edges[root])]
    return [piece for found in small.values() for piece in found]


@lru_cache(maxsize=50_000)
def molecule_name(atoms: Nodes, bonds: Edges) -> str:
    """A canonical pattern that reads as SMARTS. It is seldom a molecule, since rings may be cut.

    Args:
        atoms: The featuriser's codes for element, charge and aromaticity.
        bonds: Two atoms and the code of the bond type.
    """
    mol = Chem.RWMol()
    for element, charge, aromatic in atoms:
        atom = Chem.Atom((element + 1) % 119)
        atom.SetFormalCharge(charge - 5)
        atom.SetIsAromatic(bool(aromatic))
        atom.SetNoImplicit(True)
        mol.AddAtom(atom)
    for begin, end, kind in bonds:
        mol.AddBond(begin, end, _BOND_TYPES[min(kind, 4)])
    mol.UpdatePropertyCache(strict=False)
    return _NEEDLESS_BRACKETS.sub(r"\1", Chem.MolToSmiles(mol))


@lru_cache(maxsize=50_000)
def graph_name(nodes: Nodes, edges: Edges) -> str:
    """Size and Weisfeiler-Lehman hash. Triangle counts join the node codes, as the hash is blind to them."""
    graph = nx.Graph((source, target, {"code": kind}) for source, target, kind in edges)
    nx.set_node_attributes(graph, {n: f"{nodes[n]}{t}" for n, t in nx.triangles(graph).items()}, "code")
    digest = nx.weisfeiler_lehman_graph_hash(graph, "code", "code", iterations=4, digest_size=4)
    return f"{len(nodes)} nodes #{digest}"
