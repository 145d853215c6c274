"""Robots in `mujoco.batch`, or in MuJoCo Warp."""

import numpy as np
from mujoco.batch import Batch

from sim2real.core.threads import may_use_two_cores
from sim2real.jointed.engines import mujoco_model
from sim2real.jointed.engines.base import Bodies, Engine
from sim2real.jointed.engines.warp_batch import WarpBatch
from sim2real.jointed.parameters import Values, trunk_changes
from sim2real.jointed.rig import JointRig

_ROBOTS_A_THREAD = 64  # fewer are not worth waking one for


class MujocoEngine(Engine):
    def __init__(self, rig: JointRig, values: Values, step: float, threads: int, warp: bool) -> None:
        super().__init__(rig, values, step)
        tree = rig.tree
        count = len(self._sign)
        model = mujoco_model.world_of(rig, step)
        threads = min(threads, count // _ROBOTS_A_THREAD) if may_use_two_cores() else 1
        self._batch = batch = WarpBatch(model, count) if warp else Batch(model, count, max(1, threads))
        joints = [model.joint(body.joint.name).id for body in tree.bodies]
        self._places, self._speeds = model.jnt_qposadr[joints], model.jnt_dofadr[joints]  # their columns
        self._own_places, self._own = self._places[tree.numbers], self._speeds[tree.numbers]
        self._trunk = np.s_[:, : 7 * bool(rig.feet)], np.s_[:, : 6 * bool(rig.feet)]
        self._objects = np.s_[:, self._places.max() + 1 :], np.s_[:, self._speeds.max() + 1 :]
        self._floors = [model.geom(f"floor {foot.body}").id for foot in rig.feet]

        links, masses, inertias = (
            model.dof_bodyid[self._own],
            *map(batch.expand, ("body_mass", "body_inertia")),
        )
        masses[:, links] *= values["mass"]
        inertias[:, links] *= (values["mass"] * values["inertia"])[..., None]
        for column in np.flatnonzero(tree.ends):
            masses[:, model.body(f"{tree.names[column]} payload").id] += values["payload"][:, column]
        if rig.feet:
            trunk = model.body(mujoco_model.BASE_NAME).id
            scale, shift = trunk_changes(tree, values)
            masses[:, trunk] *= scale
            inertias[:, trunk] *= scale[:, None]
            batch.expand("body_ipos")[:, trunk] += shift
            self.lay_floor(values["floor_friction"], np.zeros((count, len(rig.feet))))
        batch.expand("dof_armature")[:, self._own] = self._armature
        batch.set_const()
        self._friction = batch.expand("dof_frictionloss")
        self._applied = batch.bind("qfrc_applied")
        self._positions, self._velocities = batch.bind("qpos"), batch.bind("qvel")

    def objects(self) -> np.ndarray:
        count, (poses, twists) = len(self._sign), self._objects
        parts = self._positions[poses].reshape(count, -1, 7), self._velocities[twists].reshape(count, -1, 6)
        return np.concatenate(parts, axis=2)

    def trunks(self) -> np.ndarray:
        return np.hstack([self._positions[self._trunk[0]], self._velocities[self._trunk[1]]])

    def lay_floor(self, friction: np.ndarray, heights: np.ndarray) -> np.ndarray:
        self._batch.expand("geom_friction")[:, self._floors, 0] = friction[:, None]
        self._batch.bind("mocap_pos")[..., 2] = heights
        return heights

    def _place(self, rows: np.ndarray, bodies: Bodies) -> None:
        order, count = np.argsort(self._places), len(rows)
        poses, twists = (each.reshape(count, -1) for each in np.split(bodies.objects, [7], axis=2))
        self._positions[rows] = np.hstack([bodies.trunk[:, :7], bodies.positions[:, order], poses])
        self._velocities[rows] = np.hstack([bodies.trunk[:, 7:], bodies.velocities[:, order], twists])
        self._batch.bind("qacc_warmstart")[rows] = 0

    def _advance(self, torque: np.ndarray, friction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self._applied[:, self._own], self._friction[:, self._own] = torque, friction
        self._batch.step()
        return self._positions[:, self._own_places], self._velocities[:, self._own]
