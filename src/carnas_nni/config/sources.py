"""Settings as users give them: keywords, `KEY=VALUE` pairs and YAML files, checked before any work."""

import os
from collections.abc import Collection, Iterable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any, get_args, get_origin

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from carnas_nni.config.data import DataSettings
from carnas_nni.config.presets import Values, preset_values
from carnas_nni.config.settings import Settings, SpaceSettings
from carnas_nni.errors import SettingsError, nearest

_SHIPPED = Path(str(files("carnas_nni.search_spaces")))


class _Loader(yaml.SafeLoader):
    """Refuses a key given twice, where PyYAML would keep the last without a word."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [str(key.value) for key, _ in node.value]
        if twice := [key for key in keys if keys.count(key) > 1]:
            raise yaml.YAMLError(f"{twice[0]!r} is given twice")
        return super().construct_mapping(node, deep)


def read_yaml(path: str | os.PathLike[str]) -> Values:
    """The mapping in a YAML or JSON file. An empty file is an empty mapping."""
    try:
        with Path(path).open("rb") as stream:
            content = yaml.load(stream, _Loader)
    except OSError as error:
        raise SettingsError(f"Cannot read {path}: {error.strerror}.") from error
    except yaml.YAMLError as error:
        raise SettingsError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict | None):
        raise SettingsError(f"{path} must hold lines of the form `key: value`.")
    return content or {}


def find_space_file(name: str | os.PathLike[str]) -> Path:
    """`name` itself if it is a file, else the shipped file of that name."""
    shipped = {path.stem: path for path in sorted(_SHIPPED.glob("*.yml"))}
    if Path(name).is_file():
        return Path(name)
    if found := shipped.get(str(name).removeprefix("search_spaces/").removesuffix(".yml")):
        return found
    raise SettingsError(f"{name} is neither a file nor a shipped search space. {nearest(str(name), shipped)}")


def parse_assignments(pairs: Iterable[str]) -> Values:
    """`KEY=VALUE` pairs. Values stay text for `check` to convert, but for `[a, b]` and `null`."""
    values: Values = {}
    for pair in pairs:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not equals:
            raise SettingsError(f"--set takes KEY=VALUE, got {pair!r}.")
        try:
            values[key] = yaml.safe_load(text) if text.startswith("[") or text == "null" else text
        except yaml.YAMLError as error:
            raise SettingsError(f"--set {key}: cannot read the list {text!r}.") from error
    return values


def _choices(annotation: Any) -> list[str]:
    """The words that a field takes, if it takes only certain words."""
    if isinstance(annotation, str):
        return [annotation]
    return [word for inner in get_args(annotation) for word in _choices(inner)]


def _explain(problem: ErrorDetails) -> str:
    key, value = str(problem["loc"][0]), problem["input"]
    if problem["type"] == "literal_error":
        choices = _choices(Settings.model_fields[key].annotation)
        return f"Unknown {key} {value!r}. {nearest(str(value), choices)}"
    return f"{key}={value!r}: {problem['msg'].replace('Input should', 'it must')}."


def _validate(values: Mapping[str, Any], where: str = "") -> Settings:
    try:
        return Settings(**values)
    except ValidationError as error:
        raise SettingsError(where + _explain(error.errors()[0])) from None


def _tidy(key: str, value: Any) -> Any:
    """Forgive what cannot be misread: the case of a fixed word, a path object, one name for a list."""
    annotation = Settings.model_fields[key].annotation
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, str) and _choices(annotation):
        return value.lower()
    takes_list = any(get_origin(option) is tuple for option in get_args(annotation))
    return (value,) if takes_list and isinstance(value, str) else value


def check(values: Mapping[str, Any], keys: Collection[str] = Settings.model_fields, source: object = None) -> Values:
    """`values` converted to their types, or a `SettingsError` that offers the nearest valid choice.

    Args:
        keys: The settings that are allowed.
        source: The file that `values` came from, for the message.
    """
    where = f"{source}: " if source else ""
    tidy = {}
    for written, value in values.items():
        key = str(written).lower().replace("-", "_")
        if key not in keys:
            raise SettingsError(f"{where}Unknown setting {written!r}. {nearest(key, keys)}")
        if isinstance(value, bool) and Settings.model_fields[key].annotation in (int, float):
            raise SettingsError(f"{where}{key}={value}: it must be a number.")
        tidy[key] = _tidy(key, value)
    typed = _validate(tidy, where)
    return {key: getattr(typed, key) for key in tidy}


def _space_values(name: str) -> Values:
    path = find_space_file(name)
    return check(read_yaml(path), SpaceSettings.model_fields, path)


def gather(config: str | os.PathLike[str] | None = None, **keywords: Any) -> Values:
    """All that the user chose, checked: keywords over the `config` file, over the space file they name."""
    given = (check(read_yaml(config), source=config) if config else {}) | check(keywords)
    return (_space_values(given["space"]) if given.get("space") else {}) | given


def data_settings(given: Mapping[str, Any], /, **options: Any) -> DataSettings:
    """The part of `given` that `load_dataset` takes, under `options`, which may hold nothing else."""
    own = {key: value for key, value in given.items() if key in DataSettings.model_fields}
    return DataSettings(**own | check(options, DataSettings.model_fields))


def resolve(given: Mapping[str, Any], name: str, molecules: bool) -> Settings:
    """The settings of a run on the data set `name`: `given`, from `gather`, over the preset's defaults."""
    preset = preset_values(given.get("preset", "default"), given.get("method", "carnas"), name, molecules)
    settings = _validate(_space_values(preset["space"]) | preset | dict(given))
    if settings.scorer_width % settings.chunks:
        raise SettingsError(f"scorer_width ({settings.scorer_width}) must be a multiple of chunks ({settings.chunks}).")
    return settings


def to_yaml(values: Mapping[str, Any]) -> str:
    """Settings as a file that `--config` takes."""
    plain = {key: list(value) if isinstance(value, tuple) else value for key, value in values.items()}
    return yaml.safe_dump(plain, sort_keys=False, allow_unicode=True)
