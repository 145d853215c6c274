"""Child processes that run a module of this package."""

import os
import subprocess
import sys
from typing import Any

_SAFE_PATH = ["-P"] if sys.version_info >= (3, 11) else []


def start_module(name: str, *arguments: str, **options: Any) -> "subprocess.Popen[bytes]":
    """Run a module in a new Python. Unlike `multiprocessing`, this needs no main guard in a user's script."""
    return subprocess.Popen(
        [sys.executable, *_SAFE_PATH, "-m", name, *arguments],
        env=os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,  # Ctrl-C is for the parent to act on
        **options,
    )
