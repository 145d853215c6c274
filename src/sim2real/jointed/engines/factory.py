"""Open an engine by its name. Each is imported only when it is asked for, since either may be absent."""

from sim2real.core.errors import InputError
from sim2real.core.extras import require_pybullet
from sim2real.jointed.engines.base import Engine
from sim2real.jointed.parameters import Values
from sim2real.jointed.rig import JointRig

SECOND_MUJOCO = "second mujoco"
"""MuJoCo with another integrator, solver and friction, for a stand-in that cannot run on PyBullet."""


def open_engine(backend: str, rig: JointRig, values: Values, step: float, threads: int | None) -> Engine:
    """`backend` is a `sim.backend`, or `SECOND_MUJOCO`."""
    if backend == "pybullet":
        if rig.mechanisms:
            raise InputError(f"{beyond_pybullet(rig)}; set sim.backend to mujoco")
        require_pybullet("sim.backend: pybullet")
        from sim2real.jointed.engines.bullet_engine import BulletEngine

        return BulletEngine(rig, values, step)

    from sim2real.jointed.engines.mujoco_engine import MujocoEngine
    from sim2real.jointed.engines.mujoco_model import model_of, with_other_settings

    model = model_of(rig, step)
    if backend == SECOND_MUJOCO:
        model = with_other_settings(model)
    return MujocoEngine(rig, model, values, threads, warp=backend == "warp")


def beyond_pybullet(rig: JointRig) -> str:
    """The clause that says which of a rig's mechanisms PyBullet lacks."""
    kinds = dict.fromkeys(mechanism.kind for mechanism in rig.mechanisms)
    return f"PyBullet cannot simulate this model, which has {' and '.join(kinds)}"
