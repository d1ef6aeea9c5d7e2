"""Training and scoring one cell of a table."""

import dataclasses
from functools import cache
from pathlib import Path
from typing import Any

from carnas_nni import load_dataset
from carnas_nni.comparison.grid import cell_folder, parse_variants
from carnas_nni.config.data import DataSettings
from carnas_nni.config.settings import Settings
from carnas_nni.config.sources import data_settings, gather, parse_assignments
from carnas_nni.data.dataset import Dataset
from carnas_nni.fitting import SearchResult, fit, score_test
from carnas_nni.nas.training import member_seed
from carnas_nni.prepare import settings_for
from carnas_nni.scoring import score_parts

DETAILS = ("edge_roc_auc", "with_mean_architecture", "same_top_operator", "pooled_roc_auc")


@cache
def _dataset(name: str, options: DataSettings) -> Dataset:
    return load_dataset(name, options)


@dataclasses.dataclass(frozen=True)
class Cell:
    """One run. `method` is written as for `carnas compare`, and `shared` holds the table's own settings."""

    data: str
    method: str
    seed: int
    shared: str = ""

    def folder(self, root: Path) -> Path:
        return cell_folder(root, self.data, f"{self.method},{self.shared}".strip(",").replace(":", ","), self.seed)

    @property
    def given(self) -> dict[str, Any]:
        shared = gather(**parse_assignments(filter(None, self.shared.split(","))))
        return parse_variants([self.method], shared)[0].given | {"seed": self.seed}

    @property
    def dataset(self) -> Dataset:
        return _dataset(self.data, data_settings(self.given))

    @property
    def settings(self) -> Settings:
        return settings_for(self.dataset, self.given)

    def _fit(self, root: Path, test: bool) -> SearchResult:
        result = fit(self.dataset, self.settings, self.folder(root), resume=True, test=test, progress=False)
        return score_test(self.folder(root), self.dataset) if test and result.test is None else result

    def _combine(self, root: Path, test: bool) -> SearchResult:
        """What `--ensemble N --fingerprints` gives, from its parts, of which two are cells of their own."""
        settings = self.settings
        if own := self.given.keys() - {"ensemble", "fingerprints", *Cell(self.data, "forest", 0, self.shared).given}:
            raise ValueError(f"{self.method}: give {', '.join(own)} to the whole table, so that the parts get it too.")
        first, *others = (
            Cell(self.data, settings.method, member_seed(self.seed, k), self.shared)._fit(root, test and not k)
            for k in range(settings.ensemble)
        )
        forest = dataclasses.replace(self, method="forest")._fit(root, test).model.forest
        members = tuple(part.model.members[0] for part in (first, *others))
        model = dataclasses.replace(first.model, settings=settings, members=members, forest=forest)
        scores = score_parts(model, self.dataset, ["valid", "test"] if test else ["valid"])[0]
        return SearchResult(model, first.metrics | scores, first.history)

    def measure(self, root: Path, test: bool) -> dict[str, Any]:
        """The content of the cell's result file. Runs are kept under `root`, and resumed."""
        result = (self._combine if self.given.get("fingerprints") else self._fit)(root, test)
        figures = {}
        for part, details in result.metrics["parts"].items():
            figures[part] = result.metrics[part]
            figures |= {f"{part}_{key}": details[key] for key in DETAILS if key in details}
        return {
            "data": self.data,
            "digest": self.dataset.digest,
            "settings": self.settings.model_dump(mode="json", exclude_defaults=True),
            "metric": result.metric,
            "epochs": int(result.history["epoch"].max()) if len(result.history) else None,
            **figures,
        }
