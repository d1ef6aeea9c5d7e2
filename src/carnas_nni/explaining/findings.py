"""What a page shows about a set of explained graphs, in a form that JSON can hold."""

from carnas_nni.schema import Featuriser, Frozen

LARGEST_PICTURE = 200  # Nodes. More are slow to lay out and too small to read.


class Picture(Frozen):
    """A graph or a fragment to draw. `scores`, `causal` and `marked` are empty or follow `edges`.

    Attributes:
        edges: Pairs of nodes. Without scores, all of them are highlighted.
        smiles: The intact molecule to draw them on.
        labels: A code to write on each node of another graph.
        marked: The edges known to be causal.
    """

    row: int
    nodes: int
    edges: tuple[tuple[int, int], ...]
    smiles: str | None = None
    labels: tuple[int, ...] = ()
    scores: tuple[float, ...] = ()
    causal: tuple[bool, ...] = ()
    marked: tuple[bool, ...] = ()
    title: str = ""
    caption: str = ""


class Fragment(Frozen):
    """A fragment that is causal in `graphs` graphs of a class, and in the share `elsewhere` of the rest."""

    name: str
    graphs: int
    elsewhere: float | None
    picture: Picture


class Group(Frozen):
    """The graphs of one class. `mean` and `std` hold each layer's operator weights."""

    name: str
    graphs: int
    mean: dict[str, tuple[float, ...]]
    std: dict[str, tuple[float, ...]]
    fragments: tuple[Fragment, ...]


class Findings(Frozen):
    """`choices` is empty for a fixed architecture. `sample` has, by layer, some graphs' operator weights."""

    target: str
    graphs: int
    has_edge_scores: bool
    featuriser: Featuriser | None
    choices: dict[str, tuple[str, ...]]
    groups: tuple[Group, ...]
    sample: dict[str, tuple[tuple[float, ...], ...]]
    pictures: tuple[Picture, ...]
