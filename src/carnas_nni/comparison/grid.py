"""The cells of a comparison: data sets by methods by seeds."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from carnas_nni.config.data import DataSettings
from carnas_nni.config.presets import Values
from carnas_nni.config.settings import Settings
from carnas_nni.config.sources import gather, parse_assignments
from carnas_nni.errors import SettingsError

MOST_SEEDS = 1000


@dataclass(frozen=True)
class Variant:
    """A method as the user wrote it, `carnas` or `carnas:theta1=0,cpred=0`, with the settings that it stands for."""

    name: str
    given: Values

    def label(self, settings: Settings) -> str:
        """The name in tables, which tells of an ensemble or a forest."""
        return self.name + settings.label.removeprefix(settings.method)


@dataclass(frozen=True)
class Cell:
    dataset: str
    method: str
    settings: Settings
    folder: Path


def parse_variants(methods: Iterable[str], given: Mapping[str, Any]) -> list[Variant]:
    """Check each method before any work. `given` applies to all, below a method's own settings."""
    if taken := given.keys() & {"method", "seed"}:
        key = taken.pop()
        raise SettingsError(f"A comparison sets {key} itself: use --{key}s, and leave {key} out of the settings.")
    variants: dict[str, Variant] = {}
    for written in methods:
        method, colon, pairs = written.partition(":")
        for name in [method] if colon else method.split(","):
            own = gather(**parse_assignments(re.split(r",(?=\s*\w+=)", pairs) if pairs else []) | {"method": name})
            if shared := own.keys() & {*DataSettings.model_fields, "seed"}:
                raise SettingsError(f"{written}: {shared.pop()} must be the same for all methods.")
            variants[own["method"] + colon + pairs] = Variant(own["method"] + colon + pairs, dict(given) | own)
    if not variants:
        raise SettingsError("Name at least one method to compare.")
    return list(variants.values())


def parse_seeds(seeds: int | Sequence[int]) -> Sequence[int]:
    chosen = range(seeds) if isinstance(seeds, int) else list(dict.fromkeys(seeds))
    if not 1 <= len(chosen) <= MOST_SEEDS:
        raise SettingsError(f"seeds={seeds!r}: a comparison takes from 1 to {MOST_SEEDS} seeds.")
    return chosen


def cell_folder(out: Path, dataset: str, method: str, seed: int) -> Path:
    def plain(name: str) -> str:
        safe = re.sub(r"[^\w.=,-]|^\.", "_", name)[:80]
        return safe if safe == name else f"{safe}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"

    return out / "runs" / plain(dataset) / plain(method) / f"seed{seed}"
