"""A table of SMILES and labels as training data."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import torch
from rdkit import Chem

from carnas_nni.config.data import DataSettings
from carnas_nni.data import labels, molecules, splits
from carnas_nni.data.header import find_column, listing, words
from carnas_nni.data.source import Source
from carnas_nni.data.table import Table
from carnas_nni.data.targets import infer_targets
from carnas_nni.errors import DataError, SettingsError, nearest
from carnas_nni.schema import Featuriser

_ROWS_SHOWN = 20
_MANY = 5_000
_log = logging.getLogger(__name__)


def read(table: Table, settings: DataSettings) -> Source:
    """All that can be checked without parsing the molecules is checked first."""
    where, names = table.name, [name.strip() for name in table.columns]
    split_column = _split_column(table, settings)
    targets = _given_targets(table, settings, split_column)
    rows = list(table.rows)
    if not rows:
        raise DataError(f"{where} has a header but no rows.")
    errors = {position: row.error for position, row in enumerate(rows) if row.error}
    blank = [""] * len(names)
    texts = list(zip(*(blank if row.error else row.cells for row in rows), strict=True))

    def read_column(index: int, cells: Sequence[str]) -> labels.Column:
        return labels.text_column(names[index], cells, settings, where, table.delimiter)

    whole_column = cache(lambda index: read_column(index, texts[index]))
    notes = list(table.notes)
    if targets is None:
        taken = {table.smiles} | ({split_column} if split_column is not None else set())
        targets = infer_targets(where, names, texts, taken, whole_column)
        labels.check_target_count(where, len(targets))
        for index in targets:
            find_column(where, names, names[index])  # Refuses two targets with one name.
        notes.append(f"Targets: {listing([names[index] for index in targets])} (inferred; --targets overrides).")
    for index in targets:
        errors = dict(whole_column(index).errors) | errors
    parts = None
    if split_column is not None:
        parts = [splits.part_name(text) for text in texts[split_column]]
        for position in (position for position, part in enumerate(parts) if part is None):
            fault = f"{texts[split_column][position]!r} in column {names[split_column]!r}"
            errors.setdefault(position, f"{fault} is not train, valid or test")
    elif settings.split is None and ["split"] in map(words, names):
        notes.append("The table has a column 'split', which is used only with --split split.")

    if len(rows) > _MANY:
        _log.info("Reading %s molecules, which takes a while.", f"{len(rows):,}")
    featuriser = Featuriser(salts=settings.salts)
    smiles = [text.strip() for text in texts[table.smiles]]
    read = molecules.featurise(smiles, featuriser)
    errors = read.errors | errors
    numbers = [row.number for row in rows]
    notes += _skipped(table, numbers, errors, settings)
    kept = [position for position in read.rows if position not in errors]
    graphs = read.graphs.subset(torch.from_numpy(np.searchsorted(read.rows, kept)))
    columns = [read_column(i, [texts[i][row] for row in kept]) if errors else whole_column(i) for i in targets]
    encoded = labels.encode(where, columns, settings)
    kept_smiles = [smiles[position] for position in kept]
    notes += encoded.notes
    notes += _molecule_notes(kept_smiles, encoded.y, featuriser, table.unit, [numbers[row] for row in kept])
    return Source(
        name=Path(where).name,
        graphs=replace(graphs, y=torch.from_numpy(encoded.y)),
        nodes=molecules.ATOMS,
        edges=molecules.BONDS,
        task=encoded.task,
        default_split="scaffold",
        splits={settings.split: splits.by_name([parts[row] for row in kept])} if parts and settings.split else {},
        featuriser=featuriser,
        smiles=kept_smiles,
        stand_ins=np.searchsorted(kept, [r for r in read.errors if molecules.has_disputed_valence(smiles[r])]).tolist(),
        notes=tuple(notes),
    )


def _split_column(table: Table, settings: DataSettings) -> int | None:
    split = settings.split
    if split is None or split in splits.RULES:
        return None
    if words(split) not in map(words, table.columns):
        hint = nearest(split, [*splits.RULES, *table.columns[:30]])
        raise SettingsError(f"The split {split!r} is neither a rule nor a column of {table.name}. {hint}")
    return find_column(table.name, table.columns, split)


def _given_targets(table: Table, settings: DataSettings, split_column: int | None) -> list[int] | None:
    if not settings.targets:
        return None
    labels.check_target_count(table.name, len(settings.targets))
    targets = list(dict.fromkeys(find_column(table.name, table.columns, name) for name in settings.targets))
    for index, use in ((table.smiles, "the SMILES"), (split_column, "the split")):
        if index is not None and index in targets:
            raise SettingsError(f"The column {table.columns[index]!r} holds {use}, so it cannot be a target.")
    return targets


def _skipped(table: Table, numbers: Sequence[int], errors: Mapping[int, str], settings: DataSettings) -> list[str]:
    """A note on the unreadable rows, if the user agreed to go on without them."""
    if not errors:
        return []
    lines = [f"  {table.unit} {numbers[row]}: {errors[row]}" for row in sorted(errors)[:_ROWS_SHOWN]]
    if len(errors) > _ROWS_SHOWN:
        lines.append(f"  and {len(errors) - _ROWS_SHOWN:,} more")
    summary = f"{len(errors):,} of {len(numbers):,} rows cannot be read:\n" + "\n".join(lines)
    if len(errors) == len(numbers):
        raise DataError(f"{table.name}: {summary}\nCheck --smiles-column, --targets and --split.")
    if not settings.skip_invalid:
        raise DataError(f"{table.name}: {summary}\nCorrect them, or leave them out with --skip-invalid.")
    return [f"Left out, since {summary}"]


def _molecule_notes(
    smiles: Sequence[str], y: np.ndarray, featuriser: Featuriser, unit: str, numbers: Sequence[int]
) -> list[str]:
    notes = []
    if mixtures := sum("." in text.partition(" ")[0] for text in smiles):
        policy = {
            "keep": "all are kept (--set salts=largest keeps the largest)",
            "largest": "only the largest is kept",
        }[featuriser.salts]
        notes.append(f"Rows with several fragments, such as salts: {mixtures:,}; {policy}.")
    by_molecule = defaultdict(list)
    for row, text in enumerate(smiles):
        by_molecule[Chem.MolToSmiles(molecules.parse_smiles(text, featuriser))].append(row)
    repeats = [rows for rows in by_molecule.values() if len(rows) > 1]
    if repeats:
        conflicts = [rows for rows in repeats if (np.fmax.reduce(y[rows]) > np.fmin.reduce(y[rows])).any()]
        shown = "; ".join(", ".join(str(numbers[row]) for row in rows[:5]) for rows in conflicts[:5])
        places = f" ({unit}s {shown}{'; ...' * (len(conflicts) > 5)})" if conflicts else ""
        notes.append(
            f"Duplicate molecules: {len(repeats):,}, of which {len(conflicts):,} with conflicting labels"
            f"{places}. All rows are kept."
        )
    return notes
