"""A cycle-level simulator of NVIDIA GPUs. Each call runs the `smsim` program, so it does not hold the GIL."""

from smsim.config import Gpu
from smsim.page import Page
from smsim.program import Error, InputError, KernelFault, call
from smsim.runs import Result, launch, run
from smsim.studies import sensitivity, sweep

__all__ = ["Error", "Gpu", "InputError", "KernelFault", "Page", "Result", "launch", "run", "sensitivity", "sweep"]


def __getattr__(name: str) -> str:
    if name != "__version__":
        raise AttributeError(f"module 'smsim' has no attribute '{name}'")
    return call(["--version"]).split()[-1]
