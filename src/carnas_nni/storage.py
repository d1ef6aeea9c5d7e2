"""Saved models: `model.json` and `model.safetensors`. Nothing is pickled.

To change the format: raise `FORMAT_VERSION`, migrate older headers in `read`, and add a model of the new
version to tests/models.
"""

import hashlib
import os
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path

import safetensors.torch
import torch
from pydantic import ValidationError
from torch import Tensor

from carnas_nni.baselines.forest import Forest
from carnas_nni.config.settings import Settings
from carnas_nni.domain import Domain
from carnas_nni.errors import StorageError
from carnas_nni.files import read_json, write_bytes, write_json
from carnas_nni.model import Member, Model
from carnas_nni.nn.network import Network
from carnas_nni.schema import Frozen, Schema

FORMAT_VERSION = 1
HEADER, WEIGHTS = "model.json", "model.safetensors"

Architecture = dict[str, str | int] | None


class Header(Frozen):
    """The content of `model.json`. `architectures` has one entry per network."""

    format_version: int
    written_by: str
    label: str
    weights_sha256: str
    data: Schema
    settings: Settings
    domain: Domain
    architectures: tuple[Architecture, ...]
    own_space: str | None


def encode(tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None) -> bytes:
    """Tensors from any device, as a safetensors file."""
    copies = {key: t.detach().to("cpu", copy=True).contiguous() for key, t in tensors.items()}
    return safetensors.torch.save(copies, metadata)


def under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The tensors whose keys start with `prefix`, without it."""
    return {key.removeprefix(prefix): tensor for key, tensor in tensors.items() if key.startswith(prefix)}


def save(model: Model, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write `model` into the folder `path`. A model that is there already stays unless `overwrite` is set."""
    folder = Path(path)
    if (folder / HEADER).exists() and not overwrite:
        raise StorageError(f"{folder} already holds a model. Choose another folder, or pass overwrite=True.")
    tensors = {
        f"network{k}.{key}": tensor
        for k, member in enumerate(model.members)
        for key, tensor in member.network.state_dict().items()
    }
    if model.forest is not None:
        tensors |= {f"forest.{key}": torch.from_numpy(array) for key, array in model.forest.arrays().items()}
    weights = encode(tensors)
    header = Header(
        format_version=FORMAT_VERSION,
        written_by=f"carnas-nni {version('carnas-nni')}",
        label=model.label,
        weights_sha256=hashlib.sha256(weights).hexdigest(),
        data=model.schema,
        settings=model.settings,
        domain=model.domain,
        architectures=tuple(dict(m.architecture) if m.architecture else None for m in model.members),
        own_space=model.own_space,
    )
    write_bytes(folder / WEIGHTS, weights)
    write_json(folder / HEADER, header.model_dump(mode="json"))


def read_header(folder: Path) -> Header:
    path = folder / HEADER
    if not path.is_file():
        hint = f" The study's best model is in {folder / 'best'}." if (folder / "best" / HEADER).is_file() else ""
        raise StorageError(f"{folder} holds no model: there is no {HEADER} in it.{hint}")
    content = read_json(path)
    found = content.get("format_version") if isinstance(content, dict) else None
    if isinstance(found, int) and found > FORMAT_VERSION:
        raise StorageError(
            f"{path} has format {found}, newer than this version reads ({FORMAT_VERSION}): upgrade carnas-nni."
        )
    if found != FORMAT_VERSION:
        raise StorageError(f"{path} is damaged: it has no valid format_version.")
    try:
        return Header.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        raise StorageError(f"{path} is damaged: {'.'.join(map(str, problem['loc']))}: {problem['msg']}.") from None


def read_model(folder: Path, header: Header, build: Callable[[Architecture], Network]) -> Model:
    """Fill the networks that `build` makes with the stored weights, on the CPU."""
    path = folder / WEIGHTS
    try:
        weights = path.read_bytes()
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.") from error
    if hashlib.sha256(weights).hexdigest() != header.weights_sha256:
        raise StorageError(f"{path} is damaged or belongs to another model: its checksum is not the one in {HEADER}.")
    tensors = safetensors.torch.load(weights)
    members = []
    for k, architecture in enumerate(header.architectures):
        try:
            with torch.random.fork_rng(devices=[]):
                network = build(architecture)
            network.load_state_dict(under(f"network{k}.", tensors))
        except (RuntimeError, KeyError, IndexError) as error:
            described = "the given space" if header.own_space else f"the network that {HEADER} describes"
            raise StorageError(f"The weights in {path} do not fit {described}.") from error
        members.append(Member(network, architecture))
    arrays = {key: tensor.numpy() for key, tensor in under("forest.", tensors).items()}
    forest = Forest.from_arrays(arrays, header.data) if arrays else None
    if not members and forest is None:
        raise StorageError(f"{folder / HEADER} is damaged: it lists no network.")
    return Model(header.data, header.settings, header.domain, tuple(members), forest, header.own_space)
