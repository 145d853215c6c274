"""Robots in one PyBullet world."""

import math
from typing import Any

import numpy as np

from sim2real.core.streams import STDERR, silenced
from sim2real.embodiments.jointed.engines.base import LEAST_INERTIA, LEAST_MASS, Bodies, Engine
from sim2real.embodiments.jointed.engines.bullet_model import urdf_of
from sim2real.embodiments.jointed.parameters import Values
from sim2real.embodiments.jointed.rig import FreeObject, JointRig

with silenced(STDERR):  # PyBullet announces its build time
    import pybullet

_UNYIELDING = 1e6  # N·m


class BulletEngine(Engine):
    def __init__(self, rig: JointRig, values: Values, step: float) -> None:
        super().__init__(rig, values, step)
        self._world = {"physicsClientId": pybullet.connect(pybullet.DIRECT)}
        self._sites = np.outer(np.arange(len(self._sign)), [4 * rig.length + 2, 0, 0])
        self.rebuild()

    def rebuild(self) -> None:
        rig, world = self._rig, self._world
        pybullet.resetSimulation(**world)
        pybullet.setGravity(0, 0, -9.81, **world)
        pybullet.setPhysicsEngineParameter(
            fixedTimeStep=self._step,
            numSolverIterations=120,
            solverResidualThreshold=1e-11,
            deterministicOverlappingPairs=1,
            **world,
        )
        with urdf_of(rig.tree, "collision" if rig.objects else None) as path:
            flags = pybullet.URDF_USE_INERTIA_FROM_FILE
            self._robots = [
                pybullet.loadURDF(path, site, useFixedBase=True, flags=flags, **world) for site in self._sites
            ]
        links = links_of(self._robots[0], world)
        self._all = [links[str(number)] for number in range(len(rig.tree.bodies))]
        self._own, self._rotors, self._payloads = (
            [links[f"{part}{number}"] for number in rig.tree.numbers] for part in ("", "rotor ", "payload ")
        )
        # Friction acts on whichever is the heavier, or the solver would need far more iterations.
        self._braked = np.where(self._armature > rig.tree.inertias, self._rotors, self._own).tolist()
        for row in range(len(self._robots)):
            self._set_up(row, list(links.values()))
        if rig.objects and math.isfinite(rig.table):
            plane = pybullet.createCollisionShape(pybullet.GEOM_PLANE, **world)
            table = pybullet.createMultiBody(0, plane, -1, (0, 0, rig.table), **world)
            pybullet.changeDynamics(table, -1, lateralFriction=1, **world)
        self._objects = [[self._add(each) for each in rig.objects] for _ in self._robots]

    def objects(self) -> np.ndarray:
        found = np.zeros((len(self._robots), len(self._rig.objects), 13))
        for row, column in np.ndindex(found.shape[:2]):
            position, (x, y, z, w) = pybullet.getBasePositionAndOrientation(
                self._objects[row][column], **self._world
            )
            linear, angular = pybullet.getBaseVelocity(self._objects[row][column], **self._world)
            found[row, column] = *(position - self._sites[row]), w, x, y, z, *linear, *angular
        return found

    def close(self) -> None:
        if pybullet.isConnected(**self._world):
            pybullet.disconnect(**self._world)
            self._world = {"physicsClientId": -1}  # its number may be given to another

    def _set_up(self, row: int, links: list[int]) -> None:
        robot, world, tree = self._robots[row], self._world, self._rig.tree
        values = {name: each[row] for name, each in self._values.items()}
        pybullet.setJointMotorControlArray(
            robot, links, pybullet.VELOCITY_CONTROL, forces=[0] * len(links), **world
        )
        pybullet.changeDynamics(robot, -1, linearDamping=0, angularDamping=0, maxJointVelocity=1e3, **world)
        for link in links:
            pybullet.changeDynamics(robot, link, lateralFriction=1, **world)
        for column, (link, rotor, payload) in enumerate(
            zip(self._own, self._rotors, self._payloads, strict=True)
        ):
            mass, _, inertia, *_ = pybullet.getDynamicsInfo(robot, link, **world)
            scale = values["mass"][column]
            self._weigh(robot, link, scale * mass, scale * values["inertia"][column] * np.array(inertia))
            self._weigh(robot, rotor, LEAST_MASS, np.full(3, LEAST_INERTIA + self._armature[row, column]))
            self._weigh(
                robot,
                payload,
                LEAST_MASS + values["payload"][column] * tree.ends[column],
                np.full(3, LEAST_INERTIA),
            )
            self._gear(robot, link, rotor, 1.0)
        for body, link in zip(tree.bodies, self._all, strict=True):
            if body.joint.leader:
                self._gear(
                    robot,
                    link,
                    self._own[tree.names.index(body.joint.leader)],
                    body.joint.multiplier,
                    erp=0.2,
                )

    def _weigh(self, robot: int, link: int, mass: float, inertia: np.ndarray) -> None:
        pybullet.changeDynamics(robot, link, mass=mass, localInertiaDiagonal=inertia.tolist(), **self._world)

    def _gear(self, robot: int, link: int, leader: int, ratio: float, erp: float = 0.0) -> None:
        nowhere = [0, 0, 0]
        gear = pybullet.createConstraint(
            robot, leader, robot, link, pybullet.JOINT_GEAR, [0, 0, 1], nowhere, nowhere, **self._world
        )
        pybullet.changeConstraint(gear, gearRatio=-1 / ratio, maxForce=_UNYIELDING, erp=erp, **self._world)

    def _add(self, thing: FreeObject) -> int:
        shape = pybullet.createCollisionShape(**shape_of(thing, "height"), **self._world)
        body = pybullet.createMultiBody(thing.mass, shape, **self._world)
        pybullet.changeDynamics(
            body, -1, lateralFriction=thing.friction, linearDamping=0, angularDamping=0, **self._world
        )
        return int(body)

    def _place(self, rows: np.ndarray, bodies: Bodies) -> None:
        world, numbers = self._world, self._rig.tree.numbers
        for row, positions, velocities, objects in zip(rows, *bodies, strict=True):
            for link, number in zip(
                self._all + self._rotors, [*range(len(self._all)), *numbers], strict=True
            ):
                pybullet.resetJointState(
                    self._robots[row], link, positions[number], velocities[number], **world
                )
            for body, state in zip(self._objects[row], objects, strict=True):
                pybullet.resetBasePositionAndOrientation(
                    body, state[:3] + self._sites[row], np.roll(state[3:7], -1), **world
                )
                pybullet.resetBaseVelocity(body, state[7:10], state[10:], **world)

    def _advance(self, torque: np.ndarray, friction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        world, drive = self._world, pybullet.setJointMotorControlArray
        for robot, links, pushes, brakes in zip(
            self._robots, self._braked, torque.tolist(), friction.tolist(), strict=True
        ):
            drive(robot, links, pybullet.VELOCITY_CONTROL, forces=brakes, **world)
            drive(robot, links, pybullet.TORQUE_CONTROL, forces=pushes, **world)
        pybullet.stepSimulation(**world)
        states = np.array(
            [
                [each[:2] for each in pybullet.getJointStates(robot, self._own, **world)]
                for robot in self._robots
            ]
        )
        return states[..., 0], states[..., 1]


def links_of(robot: int, world: dict[str, int]) -> dict[str, int]:
    """PyBullet's number for each, by name."""
    count = pybullet.getNumJoints(robot, **world)
    return {pybullet.getJointInfo(robot, link, **world)[1].decode(): link for link in range(count)}


def shape_of(thing: FreeObject, height: str) -> dict[str, Any]:
    """Arguments for a shape. Visual and collision shapes have different names for their `height`."""
    kind = getattr(pybullet, f"GEOM_{thing.kind.upper()}")
    return {
        "shapeType": kind,
        "radius": thing.size[0],
        "halfExtents": np.resize(thing.size, 3),
        height: 2 * thing.size[-1],
    }
