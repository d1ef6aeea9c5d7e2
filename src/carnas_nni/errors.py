"""The exceptions that we raise on purpose. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class CarnasError(Exception):
    """Root of our exceptions. The message names the file, row or key, and the fix."""


class SettingsError(CarnasError, ValueError):
    """A setting is unknown, out of range, or does not fit the data."""


class DataError(CarnasError, ValueError):
    """A data set or an input file cannot be used."""


class StorageError(CarnasError):
    """A run, model or study cannot be read or written."""


class TrainingError(CarnasError):
    """Training could not go on, such as after a loss that is not finite."""


def nearest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choice closest to `word`, or lists the choices if none is close."""
    by_lower = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word.lower(), by_lower, n=1)
    if close:
        return f"Did you mean {by_lower[close[0]]!r}?"
    return f"Choose from: {', '.join(by_lower.values())}."
