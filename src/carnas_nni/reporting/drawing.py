"""A `Picture` as SVG: an intact molecule drawn by RDKit, or a graph with a layout."""

import networkx as nx
import numpy as np
from matplotlib.colors import LinearSegmentedColormap, to_hex
from rdkit import Chem, rdBase
from rdkit.Chem.Draw import rdMolDraw2D
from scipy.sparse.csgraph import shortest_path

from carnas_nni.data.molecules import parse_smiles
from carnas_nni.errors import DataError
from carnas_nni.explaining.findings import LARGEST_PICTURE, Picture
from carnas_nni.schema import Featuriser

_WIDTH, _HEIGHT, _MARGIN = 360, 260, 16
# page.css shows the same colours in its key.
_CAUSAL = LinearSegmentedColormap.from_list("causal", ["#ffe08a", "#ffb04d", "#f9683a"])
_OTHER = LinearSegmentedColormap.from_list("other", ["#eef2f7", "#a9bdd6"])
_MARKED, _HALO = "#00846a", "#cdeee2"

Colour = tuple[float, ...]


def _shades(picture: Picture) -> list[Colour]:
    """Warm for causal edges and cool for the rest, each the deeper the higher the score within this graph."""
    if not picture.scores:
        return [_CAUSAL(0.7)[:3]] * len(picture.edges)
    scores, causal = np.array(picture.scores), np.array(picture.causal)
    shades = np.empty((len(scores), 3))
    for part, colours in ((causal, _CAUSAL), (~causal, _OTHER)):
        if part.any():
            spread = np.ptp(scores[part])
            levels = (scores[part] - scores[part].min()) / spread if spread > 1e-5 else np.full(part.sum(), 0.6)
            shades[part] = colours(levels)[:, :3]
    return [tuple(shade) for shade in shades.tolist()]


def _molecule(picture: Picture, featuriser: Featuriser | None) -> Chem.Mol | None:
    """`None` unless the SMILES has the graph's atoms and bonds. A stored graph may be from another RDKit."""
    if picture.smiles is None or picture.nodes > LARGEST_PICTURE:
        return None
    try:
        mol = parse_smiles(picture.smiles, featuriser or Featuriser())
    except DataError:
        return None
    same = mol.GetNumAtoms() == picture.nodes and all(mol.GetBondBetweenAtoms(*e) for e in picture.edges)
    return mol if same else None


def _draw_molecule(mol: Chem.Mol, picture: Picture) -> str:
    shades = _shades(picture)
    bonds = {mol.GetBondBetweenAtoms(*e).GetIdx(): c for e, c in zip(picture.edges, shades, strict=True)}
    atoms: dict[int, Colour] = {}
    for edge in np.argsort(picture.scores) if picture.scores else range(len(shades)):
        atoms |= dict.fromkeys(picture.edges[edge], shades[edge])  # An atom ends with its best bond's colour.
    canvas = rdMolDraw2D.MolDraw2DSVG(_WIDTH, _HEIGHT)
    options = canvas.drawOptions()
    options.useBWAtomPalette()
    options.padding, options.bondLineWidth, options.fixedBondLength = 0.04, 1.4, 34
    options.highlightRadius, options.highlightBondWidthMultiplier = 0.36, 16
    options.atomHighlightsAreCircles, options.minFontSize = True, 10
    with rdBase.BlockLogs():
        rdMolDraw2D.PrepareAndDrawMolecule(
            canvas,
            mol,
            highlightAtoms=list(atoms),
            highlightAtomColors=atoms,
            highlightBonds=list(bonds),
            highlightBondColors=bonds,
        )
    canvas.FinishDrawing()
    return canvas.GetDrawingText()


def _set_lengths(graph: nx.Graph, marked: set[int]) -> None:
    """Leave room around a hub for its neighbours, and keep the motif legible and clear of a large base."""
    around = {node: max(1, degree / 7) for node, degree in graph.degree}
    widest = max(around.values())
    for u, v, edge in graph.edges(data=True):
        by_marked_ends = max(around[u], around[v]), widest, max(1, len(graph) / 30, widest / 2)
        edge["weight"] = by_marked_ends[(u in marked) + (v in marked)]


def _layout(graph: nx.Graph) -> np.ndarray:
    """`[N, 2]` in pixels: Kamada and Kawai's layout, with its long side level. An edge's `weight` is its length."""
    distance = shortest_path(nx.to_numpy_array(graph))
    distance[np.isinf(distance)] = distance[np.isfinite(distance)].max() + 1
    squares = distance**2
    centred = squares - squares.mean(0) - squares.mean(1, keepdims=True) + squares.mean()
    start = np.random.default_rng(0).normal(0, 0.1, (len(graph), 2))  # Parts twins, which scaling stacks.
    values, vectors = np.linalg.eigh(-centred / 2)
    start += vectors[:, -2:] * np.sqrt(values[-2:].clip(0))  # Classical scaling, so that nothing starts folded.
    far = {node: dict(enumerate(row)) for node, row in enumerate(distance.tolist())}
    places = np.array(list(nx.kamada_kawai_layout(graph, far, dict(enumerate(start))).values()))
    places = places @ np.linalg.eigh(places.T @ places)[1][:, ::-1]
    places -= (places.max(0) + places.min(0)) / 2
    size = np.array([_WIDTH, _HEIGHT])
    room = (size - 2 * _MARGIN) * (0.75 if len(graph) < 10 else 1)
    return places * (room / np.ptp(places, axis=0).clip(1e-9)).min() + size / 2


def _draw_graph(picture: Picture) -> str:
    graph = nx.empty_graph(picture.nodes) if picture.nodes <= LARGEST_PICTURE else nx.Graph()
    graph.add_edges_from(picture.edges)
    marked = {node for edge, mark in zip(picture.edges, picture.marked, strict=False) if mark for node in edge}
    _set_lengths(graph, marked)
    number = {node: k for k, node in enumerate(graph)}
    places = _layout(nx.relabel_nodes(graph, number)).round(1).tolist()
    radius = float(np.clip(36 / len(graph) ** 0.5, 2.5, 13))
    labelled = bool(picture.labels) and len(graph) <= 45
    radius = max(radius, 7.5) if labelled else radius
    shapes, shades = [], _shades(picture)
    for edge in np.argsort(picture.scores) if picture.scores else range(len(shades)):
        (x1, y1), (x2, y2) = (places[number[node]] for node in picture.edges[edge])
        strong = not picture.causal or picture.causal[edge]
        shade = to_hex(np.array(shades[edge]) * (1 if strong else 0.92))
        width = min(radius * 0.8, 7) if strong else min(radius * 0.45, 3)
        line = f'<path d="M{x1} {y1}L{x2} {y2}"'
        shapes.append(f'{line} stroke="{shade}" stroke-width="{width:.1f}"/>')
        if picture.marked and picture.marked[edge]:
            shapes.insert(0, f'{line} stroke="{_HALO}" stroke-width="{radius * 2 + 8:.1f}" stroke-linecap="round"/>')
    for node, (x, y) in zip(graph, places, strict=True):
        fill, ink = (_MARKED, "#fff") if node in marked else ("#fff", "#1f2937")
        shapes.append(f'<circle cx="{x}" cy="{y}" r="{radius * 0.85:.1f}" fill="{fill}" stroke="#596273"/>')
        if labelled:
            shapes.append(f'<text x="{x}" y="{y}" dy=".35em" fill="{ink}">{picture.labels[node]}</text>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" width="{_WIDTH}" '
        f'height="{_HEIGHT}" font-family="sans-serif" font-size="{radius * 1.1:.1f}" text-anchor="middle" '
        f'stroke-width="0.8">{"".join(shapes)}</svg>'
    )


def draw(picture: Picture, featuriser: Featuriser | None) -> str:
    mol = _molecule(picture, featuriser)
    return _draw_graph(picture) if mol is None else _draw_molecule(mol, picture)
