"""The settings that decide how data is read, labelled and split."""

from typing import Literal

from pydantic import Field

from carnas_nni.schema import Frozen, Metric, TaskKind


class DataSettings(Frozen):
    """`None` means: infer it from the data."""

    targets: tuple[str, ...] | None = Field(None, description="Label columns of a table.")
    smiles_column: str | None = Field(None, description="SMILES column of a table.")
    task: TaskKind | None = Field(None, description="Kind of task.")
    metric: Metric | None = Field(None, description="Headline metric.")
    split: str | None = Field(None, description="`scaffold`, `size`, `random`, or a column's name.")
    split_seed: int = Field(0, ge=0, lt=2**32, description="Seed of a random split and of generated graphs.")
    salts: Literal["keep", "largest"] = Field("keep", description="Keep all fragments, or the largest.")
    skip_invalid: bool = Field(False, description="Train without the rows that cannot be read.")
