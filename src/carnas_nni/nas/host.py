"""Two things about the CPU that would otherwise cost much of a training's time."""

import ctypes
import platform

import torch
from pytorch_lightning import Callback

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from malloc.h


def keep_freed_memory() -> None:
    """Let glibc keep up to 256 MiB of freed memory, for the whole process.

    By default it returns each step's tensors to the system, and the next step faults them in again.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_TRIM_THRESHOLD, 256 << 20)
        libc.mallopt(_MMAP_THRESHOLD, 32 << 20)


class FastHost(Callback):
    """While training, also treats denormal floats as zero: operator weights near zero make them, and they are slow."""

    def on_train_epoch_start(self, *_: object, **__: object) -> None:
        keep_freed_memory()
        torch.set_flush_denormal(True)

    def on_validation_start(self, *_: object, **__: object) -> None:
        torch.set_flush_denormal(False)

    on_train_end = on_exception = on_validation_start
