"""What a base's sensors tell the guard's rules at one moment."""

import math
from typing import NamedTuple

import numpy as np

from sim2real.wheeled.live.memory import Memory
from sim2real.wheeled.tracking import ZERO, Triple


class Surroundings(NamedTuple):
    pose: Triple
    """Measured from the geofence's centre."""
    velocity: Triple
    returns: np.ndarray
    """Those of the last scan and those remembered, as complex numbers in the body frame (m)."""
    memory: Memory | None = None
    """None with no lidar, whose user answers for the way being clear."""
    remembered_pose: Triple = ZERO
    """The pose in the memory's frame."""
    pose_time: float = -math.inf
    scan_time: float = -math.inf
    return_time: float = -math.inf
    """When the last pose came, the last scan, and the last that held a return. Infinity is never overdue."""
    lost: str = ""
    """Why the pose is not known in the task's frame, if it is not."""
