"""Leg odometry: the trunk's height and velocity, from the encoders and the IMU.

An `imu` has a row for each robot: the trunk's orientation as w, x, y, z, and its angular velocity.
"""

import math

import numpy as np

from sim2real.jointed.legged.rig import ORIENTATION, POSITION, SPIN, VELOCITY, LeggedRig, LegState
from sim2real.jointed.model.places import carried
from sim2real.jointed.rotations import UPRIGHT, cross, in_body, in_world, up_in
from sim2real.jointed.state import JointState

_NEARLY_DOWN = 0.028  # of the robot's height over its lowest point, within which odometry trusts another
_ESTIMATE_LAG = 0.12  # seconds


def imu_of(trunk: np.ndarray) -> np.ndarray:
    """The part of (batch, 13) root states that an IMU senses."""
    return np.hstack([trunk[ORIENTATION], trunk[SPIN]])


def root_state(rig: LeggedRig, positions: np.ndarray, velocities: np.ndarray, imu: np.ndarray) -> np.ndarray:
    """Each robot's (batch, 13) `trunk`, over the origin, if its lowest feet are planted."""
    orientation = imu[:, :4]
    spin = imu[:, 4:]
    moment = 1e-3  # seconds, over which the feet's velocities are taken
    now, then = (
        rig.tree.motions(pose)[:, rig.contacts.bodies]
        for pose in (positions, positions + moment * velocities)
    )
    # A wheel's hub moves on, and it is the bottom of its tyre that stands still.
    rims = np.array([foot.radius if foot.rolls else 0.0 for foot in rig.feet])[rig.contacts.feet, None]
    planted = rig.contacts.points - rims * np.einsum("bx,bpxy->bpy", up_in(orientation), now[..., :3, :3])
    points = carried(now, planted)
    swings = (carried(then, planted) - points) / moment
    heights = rig.contact_bottoms(positions, orientation)[..., 2]
    clearances = (heights - heights.min(axis=1, keepdims=True)) / (_NEARLY_DOWN * rig.height)
    weights = np.exp(-(clearances**2))[..., None]
    velocity = -(weights * (swings + cross(spin[:, None], points))).sum(axis=1) / weights.sum(axis=1)
    position = np.outer(-heights.min(axis=1), [0, 0, 1])
    return np.hstack([position, orientation, in_world(orientation, velocity), spin])


def estimated_state(
    rig: LeggedRig, joints: JointState | LegState, imu: np.ndarray, last_places: np.ndarray
) -> LegState:
    """All of a state, from the encoders and the IMU. `last_places` has the trunks' x and y a step ago."""
    positions, velocities, commands, objects, *_ = joints
    trunk = root_state(rig, positions, velocities, imu)
    trunk[:, :2] = last_places + rig.period * trunk[VELOCITY][:, :2]
    feet = trunk[POSITION][:, None] + rig.soles(positions, trunk[ORIENTATION])
    springs = rig.tree.column("stiffness") * (commands - positions)
    efforts = springs + rig.tree.column("damping") * (rig.wheels * commands - velocities)
    return LegState._make(map(np.float32, (positions, velocities, commands, objects, trunk, feet, efforts)))


def base_velocity(
    rig: LeggedRig, positions: np.ndarray, velocities: np.ndarray, imu: np.ndarray
) -> np.ndarray:
    """The trunk's (batch, 3) velocity, in its own frame."""
    return in_body(imu[:, :4], root_state(rig, positions, velocities, imu)[VELOCITY])


def smoothing(period: float) -> float:
    """The share of the way to `base_velocity` that its estimate goes in a step.

    Raw, odometry follows the legs' own quick motion, and a policy that answers that shakes.
    """
    return -math.expm1(-period / _ESTIMATE_LAG)


def rolling_speeds(rig: LeggedRig) -> np.ndarray:
    """The trunk's forward speed for each rad/s of each wheel, and 0 for other joints."""
    turning = np.diag(rig.wheels).astype(float)
    level = np.tile(np.append(UPRIGHT, np.zeros(3)), (len(turning), 1))
    return root_state(rig, rig.home_positions + 0 * turning, turning, level)[VELOCITY][:, 0]
