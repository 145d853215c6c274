"""Robots in `mujoco.batch`."""

import numpy as np
from mujoco.batch import Batch

from sim2real.core.threads import may_use_two_cores
from sim2real.embodiments.jointed.engines import mujoco_model
from sim2real.embodiments.jointed.engines.base import LEAST_MASS, Bodies, Engine
from sim2real.embodiments.jointed.parameters import Values
from sim2real.embodiments.jointed.rig import JointRig

_ROBOTS_A_THREAD = 64  # fewer are not worth waking one for


class MujocoEngine(Engine):
    def __init__(self, rig: JointRig, values: Values, step: float, threads: int) -> None:
        super().__init__(rig, values, step)
        tree, count = rig.tree, len(self._sign)
        spec = mujoco_model.spec_of(tree, step, solid=bool(rig.objects))
        if rig.objects:
            mujoco_model.add_table(spec, rig.table)
            mujoco_model.add_objects(spec, rig.objects)
        model = spec.compile()
        threads = min(threads, count // _ROBOTS_A_THREAD) if may_use_two_cores() else 1
        self._batch = batch = Batch(model, count, max(1, threads))
        self._all = [model.joint(body.joint.name).id for body in tree.bodies]
        self._own = [self._all[number] for number in tree.numbers]

        links = model.jnt_bodyid[self._own]
        batch.expand("body_mass")[:, links] *= values["mass"]
        batch.expand("body_inertia")[:, links] *= (values["mass"] * values["inertia"])[..., None]
        for column in np.flatnonzero(tree.ends):
            batch.body(f"{tree.names[column]} payload").mass = LEAST_MASS + values["payload"][:, column, None]
        batch.expand("dof_armature")[:, self._own] = self._armature
        batch.set_const()
        self._friction, self._applied = batch.expand("dof_frictionloss"), batch.bind("qfrc_applied")
        self._positions, self._velocities = batch.bind("qpos"), batch.bind("qvel")

    def objects(self) -> np.ndarray:
        count, joints = len(self._sign), len(self._all)
        poses = self._positions[:, joints:].reshape(count, -1, 7)
        return np.concatenate([poses, self._velocities[:, joints:].reshape(count, -1, 6)], axis=2)

    def _place(self, rows: np.ndarray, bodies: Bodies) -> None:
        order, (poses, twists) = np.argsort(self._all), np.split(bodies.objects, [7], axis=2)
        self._positions[rows] = np.hstack([bodies.positions[:, order], poses.reshape(len(rows), -1)])
        self._velocities[rows] = np.hstack([bodies.velocities[:, order], twists.reshape(len(rows), -1)])
        self._batch.bind("qacc_warmstart")[rows] = 0

    def _advance(self, torque: np.ndarray, friction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self._applied[:, self._own], self._friction[:, self._own] = torque, friction
        self._batch.step()
        return self._positions[:, self._own], self._velocities[:, self._own]
