"""The settings that decide how data is read, labelled and split."""

from typing import Literal

from pydantic import Field, field_validator

from carnas_nni.schema import Frozen, Metric, TaskKind


class DataSettings(Frozen):
    """`None` means: infer it from the data."""

    targets: tuple[str, ...] | None = Field(default=None, description="Label columns of a table.")
    smiles_column: str | None = Field(default=None, description="SMILES column of a table.")
    task: TaskKind | None = Field(default=None, description="Kind of task.")
    metric: Metric | None = Field(default=None, description="Headline metric.")
    split: str | None = Field(default=None, description="`scaffold`, `size`, `random`, or a column's name.")
    split_seed: int = Field(default=0, ge=0, lt=2**32, description="Seed of a random split and of generated graphs.")
    salts: Literal["keep", "largest"] = Field(default="keep", description="Keep all fragments, or the largest.")
    skip_invalid: bool = Field(default=False, description="Train without the rows that cannot be read.")
    positive: tuple[str, ...] | None = Field(default=None, description="Labels that mean the positive class.")
    decimal: Literal["point", "comma"] | None = Field(default=None, description="Decimal mark of a table's numbers.")
    sheet: str | None = Field(default=None, description="Sheet of an xlsx file.")
    encoding: str = Field(default="utf-8-sig", description="Encoding of a text table.")
    spmotif_scale: float = Field(default=1, gt=0, le=10, description="Fraction of SPMotif's graph counts.")
    spmotif_valid: Literal["small", "large"] = Field(default="small", description="SPMotif's validation bases.")

    @field_validator("targets", "positive", mode="before")
    @classmethod
    def _as_words(cls, value: object) -> object:
        """One value needs no list, and a name that YAML took for a number is still a name."""
        if isinstance(value, str | int | float):
            value = [value]
        return tuple(map(str, value)) if isinstance(value, list | tuple) else value

    @field_validator("smiles_column", "split", "sheet", mode="before")
    @classmethod
    def _as_word(cls, value: object) -> object:
        return str(value) if isinstance(value, int | float) else value

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, value: str) -> str:
        try:
            "x".encode(value)
        except LookupError as error:
            raise ValueError("not an encoding; examples are utf-8, cp1252 and utf-16") from error
        return value
