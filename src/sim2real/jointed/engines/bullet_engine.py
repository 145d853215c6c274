"""Robots in one PyBullet world."""

import itertools
import math
from typing import Any

import numpy as np

from sim2real.core.streams import STDERR, silenced
from sim2real.jointed.engines.base import LEAST_INERTIA, LEAST_MASS, Bodies, Engine
from sim2real.jointed.engines.bullet_model import rotors_of, urdf_of
from sim2real.jointed.model.dynamics import GRAVITY
from sim2real.jointed.parameters import Values, laden
from sim2real.jointed.rig import FreeObject, JointRig
from sim2real.jointed.rotations import rotation

with silenced(STDERR):  # PyBullet announces its build time
    import pybullet

_UNYIELDING = 1e6  # N·m
_WALKERS, _STATIC = 1, 2  # Bullet's collision groups


class BulletEngine(Engine):
    def __init__(self, rig: JointRig, values: Values, step: float) -> None:
        super().__init__(rig, values, step)
        self._world = {"physicsClientId": pybullet.connect(pybullet.DIRECT)}
        self._sites = np.outer(np.arange(len(self._sign)), [4 * rig.length + 2, 0, 0])
        self.rebuild()

    def rebuild(self) -> None:
        rig, world = self._rig, self._world
        pybullet.resetSimulation(**world)
        pybullet.setGravity(0, 0, -GRAVITY, **world)
        # A loaded leg never rests on friction alone.
        iterations, residual = (40, 1e-7) if rig.feet else (120, 1e-11)
        pybullet.setPhysicsEngineParameter(
            fixedTimeStep=self._step,
            numSolverIterations=iterations,
            solverResidualThreshold=residual,
            deterministicOverlappingPairs=1,
            **world,
        )
        self._robots = [self._load(row) for row in range(len(self._sites))]
        with rotors_of(len(rig.channels)) as path:
            self._rotors = [pybullet.loadURDF(path, site, useFixedBase=True, **world) for site in self._sites]
        links = links_of(self._robots[0], world)
        self._all = [links[str(number)] for number in range(len(rig.tree.bodies))]
        self._own = [self._all[number] for number in rig.tree.numbers]
        self._payloads = [links.get(f"payload {number}") for number in rig.tree.numbers]
        self._feet = [self._all[foot.body] for foot in rig.feet]
        # Friction acts on whichever is the heavier, or the solver would need far more iterations.
        self._on_rotors = self._armature > rig.tree.inertias
        for row in range(len(self._robots)):
            self._set_up(row, list(links.values()))
        if rig.feet or (rig.objects and math.isfinite(rig.table)):
            plane = pybullet.createCollisionShape(pybullet.GEOM_PLANE, **world)
            table = pybullet.createMultiBody(0, plane, -1, (0, 0, 0 if rig.feet else rig.table), **world)
            pybullet.changeDynamics(table, -1, lateralFriction=1, **world)
        self._objects = [[self._add(each) for each in rig.objects] for _ in self._robots]
        self._floors = np.ones(len(self._robots))
        if rig.feet:
            self.lay_floor(self._values["floor_friction"], np.zeros(0))

    def trunks(self) -> np.ndarray:
        if not self._rig.feet:
            return np.zeros((len(self._robots), 0))
        found = np.array([self._motion_of(*each) for each in zip(self._robots, self._sites, strict=True)])
        found[:, 10:] = rotation(found[:, 3:7]).apply(found[:, 10:], inverse=True)
        return found

    def lay_floor(self, friction: np.ndarray, heights: np.ndarray) -> np.ndarray:
        """It is one flat plane."""
        for row, link in itertools.product(np.flatnonzero(friction != self._floors), self._feet):
            pybullet.changeDynamics(self._robots[row], link, lateralFriction=friction[row], **self._world)
        self._floors = friction.copy()
        return 0 * heights

    def objects(self) -> np.ndarray:
        found = np.zeros((len(self._robots), len(self._rig.objects), 13))
        for row, column in np.ndindex(found.shape[:2]):
            found[row, column] = self._motion_of(self._objects[row][column], self._sites[row])
        return found

    def close(self) -> None:
        if pybullet.isConnected(**self._world):
            pybullet.disconnect(**self._world)
            self._world = {"physicsClientId": -1}  # its number may be given to another

    def _load(self, row: int) -> int:
        rig, values = self._rig, {name: each[row] for name, each in self._values.items()}
        tree = laden(rig.tree, values) if rig.feet else rig.tree
        with urdf_of(tree, "collision" if rig.objects or rig.feet else None) as path:
            options = {"useFixedBase": not rig.feet, "flags": pybullet.URDF_USE_INERTIA_FROM_FILE}
            return int(pybullet.loadURDF(path, self._sites[row], **options, **self._world))

    def _set_up(self, row: int, links: list[int]) -> None:
        robot, rotors, world, tree = self._robots[row], self._rotors[row], self._world, self._rig.tree
        values = {name: each[row] for name, each in self._values.items()}
        for body, own in ((robot, links), (rotors, range(len(self._own)))):
            pybullet.setJointMotorControlArray(
                body, own, pybullet.VELOCITY_CONTROL, forces=[0] * len(own), **world
            )
            pybullet.changeDynamics(
                body, -1, linearDamping=0, angularDamping=0, maxJointVelocity=1e3, **world
            )
        for link in [-1, *links] if self._rig.feet else ():  # robots that walk pass through each other
            pybullet.setCollisionFilterGroupMask(robot, link, _WALKERS, _STATIC, **world)
        for link in links:
            pybullet.changeDynamics(robot, link, lateralFriction=1, **world)
        for column, (link, payload) in enumerate(zip(self._own, self._payloads, strict=True)):
            mass, _, inertia, *_ = pybullet.getDynamicsInfo(robot, link, **world)
            scale = values["mass"][column]
            self._weigh(robot, link, scale * mass, scale * values["inertia"][column] * np.array(inertia))
            self._weigh(rotors, column, LEAST_MASS, np.full(3, LEAST_INERTIA + self._armature[row, column]))
            if payload is not None:
                self._weigh(robot, payload, LEAST_MASS + values["payload"][column], np.full(3, LEAST_INERTIA))
            self._gear((robot, link), (rotors, column), 1.0)
        for body, link in zip(tree.bodies, self._all, strict=True):
            if body.joint.leader:
                leader = self._own[tree.names.index(body.joint.leader)]
                self._gear((robot, link), (robot, leader), body.joint.multiplier, erp=0.2)

    def _weigh(self, robot: int, link: int, mass: float, inertia: np.ndarray) -> None:
        pybullet.changeDynamics(robot, link, mass=mass, localInertiaDiagonal=inertia.tolist(), **self._world)

    def _gear(self, link: tuple[int, int], leader: tuple[int, int], ratio: float, erp: float = 0.0) -> None:
        """Each is a body, and its link."""
        nowhere = [0, 0, 0]
        gear = pybullet.createConstraint(
            *leader, *link, pybullet.JOINT_GEAR, [0, 0, 1], nowhere, nowhere, **self._world
        )
        pybullet.changeConstraint(gear, gearRatio=-1 / ratio, maxForce=_UNYIELDING, erp=erp, **self._world)

    def _add(self, thing: FreeObject) -> int:
        shape = pybullet.createCollisionShape(**shape_of(thing, "height"), **self._world)
        body = pybullet.createMultiBody(thing.mass, shape, **self._world)
        pybullet.changeDynamics(
            body, -1, lateralFriction=thing.friction, linearDamping=0, angularDamping=0, **self._world
        )
        return int(body)

    def _motion_of(self, body: int, site: np.ndarray) -> list[float]:
        position, (x, y, z, w) = pybullet.getBasePositionAndOrientation(body, **self._world)
        linear, angular = pybullet.getBaseVelocity(body, **self._world)
        return [*(position - site), w, x, y, z, *linear, *angular]

    def _set_motion(self, body: int, site: np.ndarray, motion: np.ndarray) -> None:
        pybullet.resetBasePositionAndOrientation(
            body, motion[:3] + site, np.roll(motion[3:7], -1), **self._world
        )
        pybullet.resetBaseVelocity(body, motion[7:10], motion[10:], **self._world)

    def _place(self, rows: np.ndarray, bodies: Bodies) -> None:
        for row, positions, velocities, objects, trunk in zip(rows, *bodies, strict=True):
            for number, link in enumerate(self._all):
                pybullet.resetJointState(
                    self._robots[row], link, positions[number], velocities[number], **self._world
                )
            for rotor, number in enumerate(self._rig.tree.numbers):
                pybullet.resetJointState(
                    self._rotors[row], rotor, positions[number], velocities[number], **self._world
                )
            for body, motion in zip(self._objects[row], objects, strict=True):
                self._set_motion(body, self._sites[row], motion)
            if len(trunk):
                spin = rotation(trunk[3:7]).apply(trunk[10:])
                self._set_motion(self._robots[row], self._sites[row], np.append(trunk[:10], spin))

    def _bear_the_links(self) -> None:
        """Lift each by its own weight, at its centre of mass, for one step."""
        for robot, link in itertools.product(self._robots, self._all):
            weight = GRAVITY * pybullet.getDynamicsInfo(robot, link, **self._world)[0]
            centre = pybullet.getLinkState(robot, link, computeForwardKinematics=True, **self._world)[0]
            pybullet.applyExternalForce(
                robot, link, [0, 0, weight], centre, pybullet.WORLD_FRAME, **self._world
            )

    def _advance(self, torque: np.ndarray, friction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        world, drive = self._world, pybullet.setJointMotorControlArray
        if self._rig.spec.gravity_compensated:
            self._bear_the_links()
        for bodies, links, share in (
            (self._robots, self._own, ~self._on_rotors),
            (self._rotors, range(len(self._own)), self._on_rotors),
        ):
            for body, pushes, brakes in zip(
                bodies, (share * torque).tolist(), (share * friction).tolist(), strict=True
            ):
                drive(body, links, pybullet.VELOCITY_CONTROL, forces=brakes, **world)
                drive(body, links, pybullet.TORQUE_CONTROL, forces=pushes, **world)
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
