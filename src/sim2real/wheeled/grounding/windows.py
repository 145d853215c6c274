"""The short stretches of a recording that models are fitted and validated on."""

from typing import NamedTuple

import numpy as np


class Windows(NamedTuple):
    """Pieces of a recording, one a row, each seen from the pose in which it starts."""

    velocity: np.ndarray
    """(n, coordinates) over the period before the start."""
    history: np.ndarray
    """(n, history length, channels) commands before the start, newest first."""
    commands: np.ndarray
    """(n, steps, channels)"""
    positions: np.ndarray
    """(n, steps, coordinates) after each command."""
