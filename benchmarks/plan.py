"""The runs behind docs/results.md."""

from typing import NamedTuple


class Table(NamedTuple):
    """Data sets by methods, written as for `carnas compare`, by seeds.

    Attributes:
        shared: Settings for every cell.
        columns: Which figures of the result files are shown. Those of `valid` leave the test set unread.
    """

    data: tuple[str, ...]
    methods: tuple[str, ...]
    seeds: int
    shared: str = ""
    columns: tuple[str, ...] = ("test",)

    @property
    def reads_test(self) -> bool:
        return any(column.startswith("test") for column in self.columns)


BACE, SIDER, HIV, MOTIF = "ogbg-molbace", "ogbg-molsider", "ogbg-molhiv", "spmotif-0.9"
MOTIFS = ("spmotif-0.7", "spmotif-0.8", MOTIF)
# Most runs on SPMotif are shorter than the default: the table `length` shows that this costs CARNAS nothing.
# Where CARNAS meets methods that learn more slowly, the epochs stay and the graphs are fewer.
SHORT = "epochs=3"
THIRD = "spmotif_scale=0.33"
LARGE_VALID = "spmotif_valid=large"
# The scorer learns from L_cpred, so a token supernet is enough to study it.
SCORER_ALONE = f"{LARGE_VALID},spmotif_scale=0.3,epochs=4,depth=1,width=8,candidates=mlp"
HARD = "gates=hard,bottleneck=0,gate_noise=0,t=0.85"

MAIN = ("carnas", "gin", "darts")
MOLECULES = (*MAIN, "carnas:preset=paper,epochs=24", "forest")
OTHERS = ("carnas", "ciga-v1", "ciga-v2", "dir", "gsat", "graces", "random", "gcn", "gat", "sage", "graphconv", "mlp")
ABLATIONS = (
    "carnas",
    "carnas:theta1=0",
    "carnas:cpred=0",
    "carnas:theta1=0,cpred=0",
    "carnas:sigma_start=0.4,sigma_end=0.4",
    "carnas:freeze_scorer=true",
    "carnas:mean_architecture=true",
)

TABLES = {
    "molecules": Table((BACE, SIDER), (*MOLECULES, "carnas:ensemble=3,fingerprints=true"), 5),
    "hiv": Table((HIV,), (*MOLECULES, "carnas:ensemble=2,fingerprints=true"), 3),
    "motifs": Table(MOTIFS, (*MAIN, "carnas:preset=paper"), 5, SHORT),
    "motifs-full": Table((MOTIF,), MAIN, 5),
    "edges": Table((MOTIF, f"{MOTIF}-undirected"), ("carnas",), 5, SHORT, ("test_edge_roc_auc", "test")),
    "edges-full": Table((MOTIF,), ("carnas",), 5, columns=("test_edge_roc_auc",)),
    "no-degrees": Table((MOTIF,), ("carnas:degrees=0", "gin:degrees=0"), 3),
    "paper": Table((BACE, SIDER, MOTIF), ("carnas:preset=paper",), 3),
    "paper-gap": Table(
        (MOTIF,),
        ("carnas", "carnas:readout=max", "carnas:readout=max,degrees=5"),
        3,
        f"preset=paper,{LARGE_VALID},epochs=20",
        ("valid",),
    ),
    "sider-length": Table((SIDER,), ("carnas", "carnas:epochs=12"), 3, columns=("valid", "test")),
    "others": Table((BACE, SIDER), OTHERS, 3),
    "others-motifs": Table((MOTIF,), OTHERS, 3, THIRD),
    "ablations": Table((BACE,), ABLATIONS, 3),
    "ablations-motifs": Table((MOTIF,), ABLATIONS, 3, THIRD, ("test", "test_edge_roc_auc")),
    "sizes": Table(("NCI1", "NCI109", "PROTEINS", "DD"), ("carnas", "ciga-v1", "ciga-v2"), 3),
    "untuned": Table(("ogbg-molbbbp", "ogbg-molesol"), ("carnas", "forest", "carnas:fingerprints=true"), 3),
    "length": Table((MOTIF,), ("carnas", f"carnas:{SHORT}"), 1, LARGE_VALID, ("valid", "valid_edge_roc_auc")),
    "scorer": Table(
        (MOTIF,),
        ("carnas", "carnas:gate_noise=0", "carnas:contrast=1", f"carnas:{HARD}", f"carnas:{HARD},contrast=1"),
        3,
        SCORER_ALONE,
        ("valid_edge_roc_auc",),
    ),
    "ciga-struc": Table(
        ("spmotif-struc-0.6",), ("ciga-v2", "gcn", "ciga-v2:degrees=5", "gcn:degrees=5"), 3, "preset=ciga"
    ),
    "ciga-tu": Table(("NCI1",), ("ciga-v2", "gcn", "ciga-v2:operator=graphconv", "graphconv"), 3, "preset=ciga"),
    "ciga-proteins": Table(("PROTEINS",), ("ciga-v2", "gin"), 3, "preset=ciga"),
}
