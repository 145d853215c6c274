"""What the guard knows of a jointed robot at one moment."""

import math
from typing import NamedTuple

import numpy as np


class Surroundings(NamedTuple):
    positions: np.ndarray
    velocities: np.ndarray
    silence: float
    """Seconds since the joint that has been silent for longest was heard."""
    last: np.ndarray | None
    """The last command that was sent, if it still holds."""
    under_way: float
    """Seconds since it set off from rest."""
    tracking_errors: np.ndarray
    """Each joint's tracking error, as a share of the most that is allowed."""
    disagreement: str = ""
    """Why the recent readings do not yet, or no longer, confirm each other."""
    setpoint: tuple[float, ...] = ()
    """The last that a program has seen the robot be sent."""
    tilt: float = 0.0
    imu_silence: float = math.inf
    sensor_fault: str = ""
    """Of a robot on legs; the last is what shows that its encoders or its IMU do not tell the truth."""
