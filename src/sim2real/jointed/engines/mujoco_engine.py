"""Robots in `mujoco.batch`, or in MuJoCo Warp."""

from typing import Any

import numpy as np
from mujoco.batch import Batch
from scipy.spatial.transform import Rotation

from sim2real.core.threads import usable_cores
from sim2real.jointed.engines.base import Bodies, Engine
from sim2real.jointed.engines.mujoco_links import Addresses, fitted_inertials
from sim2real.jointed.engines.mujoco_model import payload_name
from sim2real.jointed.engines.mujoco_scene import floor_name, object_name
from sim2real.jointed.engines.warp_batch import WarpBatch
from sim2real.jointed.model.mjcf import topology
from sim2real.jointed.model.mjcf.assembly import Assembler
from sim2real.jointed.parameters import Values
from sim2real.jointed.rig import JointRig
from sim2real.jointed.rotations import orientation_of, rotation

_ROBOTS_A_THREAD = 16  # fewer are not worth waking one for


class MujocoEngine(Engine):
    def __init__(self, rig: JointRig, model: Any, values: Values, threads: int | None, warp: bool) -> None:
        """`model` is the rig's, from `model_of`."""
        super().__init__(rig, values, model.opt.timestep)
        count = len(self._sign)
        threads = min(usable_cores() if threads is None else threads, count // _ROBOTS_A_THREAD)
        self._batch = WarpBatch(model, count) if warp else Batch(model, count, max(1, threads))
        self._commanded = Addresses.of(model, rig.tree, rig.tree.names)
        self._with_mimics = Addresses.of(model, rig.tree, tuple(rig.tree.joints))
        self._reference = model.qpos0.copy()

        roots = model.body_jntadr[topology.robot_roots(model)].tolist() if rig.feet else []
        objects = [model.joint(object_name(number)).id for number in range(len(rig.objects))]
        self._root = _FreeJoints(model, roots)
        self._objects = _FreeJoints(model, objects)
        self._passive = _PassiveJoints(model, rig, [*roots, *objects]) if rig.mechanisms else None
        self._outward = _Mount(rig.tree.root[:3, 3], Rotation.from_matrix(rig.tree.root[:3, :3]))
        self._inward = self._outward.inverse()

        self._set_masses(model)
        if rig.objects:
            self._vary_objects(model.jnt_bodyid[objects], model.body_geomadr[model.jnt_bodyid[objects]])
        if rig.feet:
            floors = [model.geom(floor_name(foot)) for foot in range(len(rig.feet))]
            self._floors = [model.body_mocapid[floor.bodyid[0]] for floor in floors]
            # Whichever of a foot and its floor MuJoCo takes the friction from, it is the fitted one.
            bits = sum(int(floor.conaffinity[0]) for floor in floors)
            self._rubbing = np.flatnonzero((model.geom_contype | model.geom_conaffinity) & bits)
            self.lay_floor(values["floor_friction"], np.zeros((count, len(rig.feet))))
        self._batch.set_const()
        self._friction = self._batch.expand("dof_frictionloss")
        self._applied = self._batch.bind("qfrc_applied")
        self._qpos = self._batch.bind("qpos")
        self._qvel = self._batch.bind("qvel")

    def objects(self) -> np.ndarray:
        return self._objects.read(self._qpos, self._qvel)

    def trunks(self) -> np.ndarray:
        if not self._rig.feet:
            return np.zeros((len(self._sign), 0))
        return self._inward.carry(self._root.read(self._qpos, self._qvel)[:, 0])

    def passive(self) -> np.ndarray:
        return self._passive.read(self._qpos, self._qvel) if self._passive else super().passive()

    def lay_floor(self, friction: np.ndarray, heights: np.ndarray) -> np.ndarray:
        self._batch.expand("geom_friction")[:, self._rubbing, 0] = friction[:, None]
        self._batch.bind("mocap_pos")[:, self._floors, 2] = heights
        return heights

    def _set_masses(self, model: Any) -> None:
        tree = self._rig.tree
        inertials = fitted_inertials(model, tree, self._values, with_trunk=bool(self._rig.feet))
        for column in np.flatnonzero(tree.ends):
            payload = model.body(payload_name(tree.names[column]))
            inertials.masses[:, payload.id] = payload.mass + self._values["payload"][:, column]
            inertials.moments[:, payload.id] = payload.inertia
            inertials.centres[:, payload.id] = payload.ipos
        self._batch.expand("body_mass")[:] = inertials.masses
        self._batch.expand("body_inertia")[:] = inertials.moments
        self._batch.expand("body_ipos")[:] = inertials.centres
        self._batch.expand("dof_armature")[:, self._commanded.dofs] = self._armature

    def _vary_objects(self, bodies: np.ndarray, geoms: np.ndarray) -> None:
        mass = self._values["object_mass"][:, None]
        self._batch.expand("body_mass")[:, bodies] *= mass
        self._batch.expand("body_inertia")[:, bodies] *= mass[..., None]
        self._batch.expand("geom_friction")[:, geoms, 0] *= self._values["object_friction"][:, None]

    def _place(self, rows: np.ndarray, bodies: Bodies, passive: np.ndarray | None) -> None:
        joints = self._with_mimics
        qpos = np.tile(self._reference, (len(rows), 1))
        qvel = np.zeros((len(rows), self._qvel.shape[1]))
        qpos[:, joints.qpos] = joints.signs * bodies.positions + joints.zeros
        qvel[:, joints.dofs] = joints.signs * bodies.velocities
        if self._passive:
            self._passive.write(qpos, qvel, passive)
        if self._rig.feet:
            self._root.write(qpos, qvel, self._outward.carry(bodies.trunk)[:, None])
        self._objects.write(qpos, qvel, bodies.objects)
        self._qpos[rows] = qpos
        self._qvel[rows] = qvel
        self._batch.bind("qacc_warmstart")[rows] = 0

    def _advance(self, torque: np.ndarray, friction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        joints = self._commanded
        self._applied[:, joints.dofs] = joints.signs * torque
        self._friction[:, joints.dofs] = friction
        self._batch.step()
        positions = joints.signs * (self._qpos[:, joints.qpos] - joints.zeros)
        return positions, joints.signs * self._qvel[:, joints.dofs]


class _FreeJoints:
    """Reads and writes free joints as (batch, joint, 13) states."""

    def __init__(self, model: Any, ids: list[int]) -> None:
        self._qpos = model.jnt_qposadr[ids, None] + np.arange(7)
        self._dofs = model.jnt_dofadr[ids, None] + np.arange(6)

    def read(self, qpos: np.ndarray, qvel: np.ndarray) -> np.ndarray:
        return np.concatenate([qpos[:, self._qpos], qvel[:, self._dofs]], axis=2)

    def write(self, qpos: np.ndarray, qvel: np.ndarray, states: np.ndarray) -> None:
        qpos[:, self._qpos] = states[..., :7]
        qvel[:, self._dofs] = states[..., 7:]


class _PassiveJoints:
    """Reads and writes the joints that are not commanded, in a model whose tree does not tell their state."""

    def __init__(self, model: Any, rig: JointRig, free: list[int]) -> None:
        """`free` are the joints of the trunk and of the objects."""
        self._commanded = Addresses.of(model, rig.tree, rig.tree.names)
        locked = [joint for joint in range(model.njnt) if model.joint(joint).name in rig.locked]
        self._locked_at = np.array([rig.locked[model.joint(joint).name] for joint in locked])
        self._assembler = Assembler(model, [*self._commanded.ids, *locked], free)
        known = [*self._commanded.ids, *free]
        joint_of_qpos = np.searchsorted(model.jnt_qposadr, np.arange(model.nq), side="right") - 1
        self._qpos = np.flatnonzero(~np.isin(joint_of_qpos, known))
        self._dofs = np.flatnonzero(~np.isin(model.dof_jntid, known))

    def read(self, qpos: np.ndarray, qvel: np.ndarray) -> np.ndarray:
        return np.hstack([qpos[:, self._qpos], qvel[:, self._dofs]])

    def write(self, qpos: np.ndarray, qvel: np.ndarray, states: np.ndarray | None) -> None:
        """Without `states`, they follow from the commanded joints, which must be written already."""
        if not len(self._dofs):
            return
        if states is None:
            locked_at = np.tile(self._locked_at, (len(qpos), 1))
            positions = np.hstack([qpos[:, self._commanded.qpos], locked_at])
            velocities = np.hstack([qvel[:, self._commanded.dofs], np.zeros_like(locked_at)])
            states = self.read(*self._assembler.assemble(positions, velocities))
        qpos[:, self._qpos] = states[:, : len(self._qpos)]
        qvel[:, self._dofs] = states[:, len(self._qpos) :]


class _Mount:
    """One frame that is fixed in another, as the model's first link is in the tree's base."""

    def __init__(self, offset: np.ndarray, turn: Rotation) -> None:
        self._offset = offset
        self._turn = turn
        self._is_identity = not (offset.any() or turn.magnitude())

    def inverse(self) -> "_Mount":
        return _Mount(-self._turn.inv().apply(self._offset), self._turn.inv())

    def carry(self, states: np.ndarray) -> np.ndarray:
        """The (batch, 13) states of the mounted frame, from those of the other."""
        if self._is_identity:
            return states
        turn = rotation(states[:, 3:7])
        spin = states[:, 10:]
        position = states[:, :3] + turn.apply(self._offset)
        orientation = orientation_of(turn * self._turn)
        velocity = states[:, 7:10] + turn.apply(np.cross(spin, self._offset))
        return np.hstack([position, orientation, velocity, self._turn.inv().apply(spin)])
