"""Rules that divide graphs into train, valid and test. Each returns graph numbers in ascending order."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
from rdkit import rdBase
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

from carnas_nni.data.molecules import parse_smiles
from carnas_nni.data.source import Parts
from carnas_nni.errors import DataError
from carnas_nni.schema import Featuriser, Task

RULES = ("scaffold", "size", "random")
PARTS = ("train", "valid", "test")
_SYNONYMS = {"training": "train", "val": "valid", "validation": "valid", "dev": "valid", "testing": "test"}


def part_name(text: str) -> str | None:
    """The part that a user means by `text`, if any."""
    word = text.strip().lower()
    word = _SYNONYMS.get(word, word)
    return word if word in PARTS or (word.startswith("test_") and word.isidentifier()) else None


def by_name(names: Sequence[str | None]) -> Parts:
    """The parts, from the name of each graph's part."""
    array = np.array(names)
    return {name: np.flatnonzero(array == name) for name in dict.fromkeys([*PARTS, *names]) if name}


def scaffolds(smiles: Sequence[str], featuriser: Featuriser) -> list[Hashable]:
    """Murcko scaffolds with chirality. Molecules without rings share one; an unreadable one has its own."""
    keys: list[Hashable] = []
    with rdBase.BlockLogs():
        for row, text in enumerate(smiles):
            try:
                keys.append(MurckoScaffoldSmiles(mol=parse_smiles(text, featuriser), includeChirality=True))
            except (ValueError, RuntimeError):
                keys.append(row)
    return keys


def by_scaffold(keys: Sequence[Hashable], stand_ins: Sequence[int] = ()) -> Parts:
    """OGB's 80/10/10 split: whole groups, the largest first, and the later first among equals.

    Where that leaves a part empty, it gets the smallest group of a part that has several.

    Args:
        stand_ins: Before each of these graphs, one more is counted that has a scaffold of its own.
    """
    slots = np.insert(np.arange(len(keys)), list(stand_ins), -1)
    members = defaultdict(list)
    for slot, row in enumerate(slots.tolist()):
        members[keys[row] if row >= 0 else (slot,)].append(slot)
    groups: dict[str, list[np.ndarray]] = {name: [] for name in PARTS}
    sizes = dict.fromkeys(PARTS, 0)
    for group in sorted(members.values(), key=lambda group: (len(group), group[0]), reverse=True):
        if sizes["train"] + len(group) <= 0.8 * len(slots):
            name = "train"
        else:
            name = "valid" if sizes["train"] + sizes["valid"] + len(group) <= 0.9 * len(slots) else "test"
        sizes[name] += len(group)
        if slots[group[0]] >= 0:
            groups[name].append(slots[group])
    ordered = sorted((group for part in groups.values() for group in part), key=len, reverse=True)
    if len(ordered) < len(PARTS):
        raise DataError(f"A scaffold split needs 3 scaffolds, and there are {len(ordered)}. Use --split random.")
    if len(ordered[0]) > 0.8 * len(slots):  # The rule would put most of the data outside the training part.
        groups = {"train": ordered[:1], "valid": ordered[1::2], "test": ordered[2::2]}
    for name in PARTS:
        if not groups[name]:
            groups[name].append(max(groups.values(), key=len).pop())
    return {name: np.sort(np.concatenate(part)) for name, part in groups.items()}


def by_size(nodes: np.ndarray, seed: int) -> Parts:
    """Train and validate on the smaller half, and test on the largest tenth (Bevilacqua et al., 2021)."""
    small = nodes <= np.median(nodes)
    pool, test = np.flatnonzero(small), np.flatnonzero((nodes >= np.percentile(nodes, 90)) & ~small)
    if not len(test):
        raise DataError("A size split needs graphs larger than the median, and there is none. Use --split random.")
    np.random.RandomState(seed).shuffle(pool)
    held = max(1, len(pool) // 10)
    return {"train": np.sort(pool[:-held]), "valid": np.sort(pool[-held:]), "test": test}


def at_random(task: Task, y: np.ndarray, seed: int, held_out: Sequence[str] = ("valid", "test")) -> Parts:
    """A tenth of each class for each part in `held_out`, but at least one graph while train keeps one.

    With several targets, the classes are those of the target whose rarer class is the largest.
    """
    known = ~np.isnan(y)
    if task.kind == "regression":
        strata = np.where(known.any(1), 0, -1)
    else:
        target = np.minimum((y == 0).sum(0), (y > 0).sum(0)).argmax()
        strata = np.nan_to_num(y[:, target], nan=-1)
    order = np.random.RandomState(seed).permutation(len(y))
    parts: dict[str, list[int]] = {name: [] for name in ("train", *held_out)}
    for stratum in np.unique(strata)[::-1]:
        rows = order[strata[order] == stratum].tolist()
        share = max(round(len(rows) / 10), int(stratum >= 0))
        for name in held_out:
            parts[name] += [rows.pop() for _ in range(min(share, len(rows) - int(stratum >= 0)))]
        parts["train"] += rows
    for name in held_out:
        donor = max(reversed(parts.values()), key=len)
        if not parts[name] and len(donor) > 1:
            parts[name].append(donor.pop())
    return {name: np.sort(np.array(rows, dtype=np.int64)) for name, rows in parts.items()}
