"""The runs behind docs/results.md, and the published figures that stand beside them."""

from typing import NamedTuple


class Table(NamedTuple):
    """Data sets by methods, written as for `carnas compare`, by seeds.

    Attributes:
        column: Which figure of the result files is shown. `valid` and `valid_edges` leave the test set unread.
        shared: Settings for every cell.
    """

    data: tuple[str, ...]
    methods: tuple[str, ...]
    seeds: int
    column: str = "test"
    shared: str = ""


MOLECULES = ("ogbg-molbace", "ogbg-molsider")
MOTIFS = ("spmotif-0.7", "spmotif-0.8", "spmotif-0.9")
MAIN = ("carnas", "gin", "darts", "carnas:preset=paper")
FORESTS = ("forest", "carnas:ensemble=3,fingerprints=true")
OTHERS = ("ciga-v1", "ciga-v2", "dir", "gsat", "graces", "random", "gcn", "gat", "sage", "graphconv", "mlp")
ABLATIONS = (
    "theta1=0",
    "cpred=0",
    "theta1=0,cpred=0",
    "sigma_start=0.4,sigma_end=0.4",
    "freeze_scorer=true",
    "mean_architecture=true",
)
# The scorer learns from L_cpred, so a token supernet is enough to study it.
SCORER_ALONE = "spmotif_valid=large,spmotif_scale=0.3,epochs=8,depth=1,width=8,candidates=mlp,guide=false"
HARD = "gates=hard,bottleneck=0,t=0.85"

TABLES = {
    "molecules": Table(MOLECULES, MAIN + FORESTS, 5),
    "hiv": Table(("ogbg-molhiv",), MAIN + FORESTS, 3),
    "motifs": Table(MOTIFS, MAIN, 5),
    "edges": Table(("spmotif-0.9", "spmotif-0.9-undirected"), ("carnas",), 5, "test_edges"),
    "scorer": Table(
        ("spmotif-0.9",),
        ("carnas", "carnas:contrast=1", f"carnas:{HARD}", f"carnas:{HARD},contrast=1"),
        3,
        "valid_edges",
        SCORER_ALONE,
    ),
    "ciga-struc": Table(("spmotif-struc-0.6",), ("ciga-v2", "gcn"), 3, shared="preset=ciga"),
    "ciga-tu": Table(("NCI1",), ("ciga-v2", "gcn"), 3, shared="preset=ciga"),
    "ciga-proteins": Table(("PROTEINS",), ("ciga-v2", "gin"), 3, shared="preset=ciga"),
    "others": Table((*MOLECULES, "spmotif-0.9"), OTHERS, 3),
    "ablations": Table(("spmotif-0.9", "ogbg-molbace"), ("carnas", *(f"carnas:{a}" for a in ABLATIONS)), 3),
    "sizes": Table(("NCI1", "NCI109", "PROTEINS", "DD"), ("carnas", "ciga-v1", "ciga-v2"), 3),
}
