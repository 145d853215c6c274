"""The GPU, if torch can use it."""

import logging
import shutil
import warnings
from functools import cache

import torch

from sim2real.core.errors import InputError

log = logging.getLogger(__name__)

_PROCESSORS_A_SCALE = 8  # multiprocessors that a batch of the CPU's size keeps busy


@cache
def why_no_gpu() -> str | None:
    """Why no GPU can run a kernel; or None, if one can. torch also lists those that it has no kernels for.

    torch gives the cause, such as a driver that is too old, only as a warning, and only once.
    """
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        if not torch.cuda.is_available():
            if not torch.version.cuda:
                return "torch finds no GPU, since this is its CPU build"
            causes = [" ".join(str(each.message).partition("(Triggered")[0].split()) for each in said]
            return ". ".join([f"torch, which is built for CUDA {torch.version.cuda}, finds no GPU", *causes])
        try:
            (torch.ones(1, device="cuda") + 1).item()
        except RuntimeError as error:
            name = torch.cuda.get_device_name()
            major, minor = torch.cuda.get_device_capability()
            return (
                f"torch cannot use the {name} (sm_{major}{minor}): {str(error).splitlines()[0]}. "
                f"It is built for {', '.join(torch.cuda.get_arch_list())}"
            )
    return None


def gpu_in_words() -> str:
    gpu = torch.cuda.get_device_properties("cuda")
    return f"{gpu.name}, sm_{gpu.major}{gpu.minor}, {gpu.total_memory / 2**30:.0f} GiB; torch can use it"


def _has_gpu() -> bool:
    """Whether the machine has a GPU, usable or not."""
    return torch.cuda.is_available() or shutil.which("nvidia-smi") is not None


def choose_device(wanted: str) -> str:
    """Resolve the config's `device` to "cpu" or "cuda"."""
    if wanted == "cpu":
        return "cpu"
    reason = why_no_gpu()
    if not reason:
        return "cuda"
    if wanted == "cuda":
        raise InputError(f"device: cuda, but {reason}; set device to cpu or auto")
    if _has_gpu():
        log.warning("Training on the CPU: %s", reason)
    return "cpu"


def capacity(device: str) -> int:
    """How many times larger than the CPU's a batch can be there, and take about as long."""
    if device != "cuda":
        return 1
    return max(1, torch.cuda.get_device_properties(device).multi_processor_count // _PROCESSORS_A_SCALE)
