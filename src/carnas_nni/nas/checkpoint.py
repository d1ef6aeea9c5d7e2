"""The state of a training after an epoch, as one safetensors file that is replaced atomically."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Trainer
from safetensors import SafetensorError, safe_open
from torch import Tensor

from carnas_nni.errors import StorageError
from carnas_nni.files import write_bytes
from carnas_nni.storage import encode, under


def _optimised(trainer: Trainer) -> Iterator[tuple[str, torch.optim.Optimizer, Tensor]]:
    """Parameters by name, since DARTS hands its own to the optimiser in no fixed order."""
    names = {parameter: name for name, parameter in trainer.lightning_module.named_parameters()}
    for optimizer in trainer.optimizers:
        for group in optimizer.param_groups:
            for parameter in group["params"]:
                yield names[parameter], optimizer, parameter


def write_checkpoint(path: Path, trainer: Trainer, history: list[dict[str, Any]], kept: dict[str, Tensor]) -> None:
    module = trainer.lightning_module
    tensors = {f"model/{key}": tensor for key, tensor in module.state_dict().items()}
    tensors |= {f"kept/{key}": tensor for key, tensor in kept.items()}
    for name, optimizer, parameter in _optimised(trainer):
        tensors |= {f"adam/{name}/{key}": tensor for key, tensor in optimizer.state.get(parameter, {}).items()}
    tensors["random/cpu"] = torch.get_rng_state()
    if module.device.type == "cuda":
        tensors["random/cuda"] = torch.cuda.get_rng_state(module.device)
    write_bytes(path, encode(tensors, {"history": json.dumps(history)}))


def restore_checkpoint(path: Path, trainer: Trainer) -> tuple[list[dict[str, Any]], dict[str, Tensor]]:
    """Set the weights, optimisers and random state, on whichever device is in use now. Returns the rest."""
    module = trainer.lightning_module
    try:
        with safe_open(path, "pt") as stored:
            history = json.loads(stored.metadata()["history"])
            tensors = {key: stored.get_tensor(key).clone() for key in stored.keys()}  # noqa: SIM118
        module.load_state_dict(under("model/", tensors))
    except (SafetensorError, OSError, RuntimeError, KeyError, TypeError, ValueError) as error:
        raise StorageError(
            f"{path} is damaged or belongs to another model. Delete it to train that part again."
        ) from error
    for name, optimizer, parameter in _optimised(trainer):
        if state := under(f"adam/{name}/", tensors):
            optimizer.state[parameter] = state
    for optimizer in trainer.optimizers:
        optimizer.load_state_dict(optimizer.state_dict())  # moves each state to where the optimiser wants it
    torch.set_rng_state(tensors["random/cpu"])
    if module.device.type == "cuda" and "random/cuda" in tensors:
        torch.cuda.set_rng_state(tensors["random/cuda"], module.device)
    return history, {key: tensor.to(module.device) for key, tensor in under("kept/", tensors).items()}
