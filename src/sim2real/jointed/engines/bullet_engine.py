"""Robots in one PyBullet world, built from their tree. They touch a floor or objects, not themselves."""

import itertools
import math
from typing import Any

import numpy as np

from sim2real.core.streams import STDERR, silenced
from sim2real.jointed.engines.base import Bodies, Engine
from sim2real.jointed.engines.bullet_model import rotors_of, urdf_of
from sim2real.jointed.model.dynamics import spring_torques
from sim2real.jointed.model.parts import LEAST_INERTIA, LEAST_MASS
from sim2real.jointed.model.places import carried
from sim2real.jointed.parameters import Values, with_fitted_trunk
from sim2real.jointed.rig import JointRig
from sim2real.jointed.rotations import rotation
from sim2real.jointed.state import FreeObject

with silenced(STDERR):  # PyBullet announces its build time
    import pybullet

_UNYIELDING = 1e6  # N·m
# Bullet's collision groups.
_WALKERS = 1
_STATIC = 2


class BulletEngine(Engine):
    def __init__(self, rig: JointRig, values: Values, step: float) -> None:
        super().__init__(rig, values, step)
        self._world = {"physicsClientId": pybullet.connect(pybullet.DIRECT)}
        self._sites = np.outer(np.arange(len(self._sign)), [4 * rig.length + 2, 0, 0])
        # PyBullet's mimics are bare gears, so each one's rotor and losses are given to its leader.
        tree = rig.tree
        ratios = np.where(tree.body_column("leader") != "", tree.coupling, 0)
        self._armature = self._armature + ratios**2 @ tree.body_column("armature")
        self._mimic_friction = abs(ratios) @ tree.body_column("friction")
        self._mimic_viscous = ratios**2 @ tree.body_column("viscous")
        self._armature = self._armature + step / 2 * self._mimic_viscous
        self._has_passive_torques = self._mimic_viscous.any() or tree.body_column("spring").any()
        self._compensated = [
            body.mass if rig.spec.gravity_compensated else body.compensated for body in tree.bodies
        ]
        self._is_compensated = any(mass.kilograms for mass in self._compensated)
        self.rebuild()

    def rebuild(self) -> None:
        rig = self._rig
        world = self._world
        pybullet.resetSimulation(**world)
        pybullet.setGravity(*rig.tree.gravity, **world)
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
        links = _links_of(self._robots[0], world)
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
        self._objects = [[self._add(each, row) for each in rig.objects] for row in range(len(self._robots))]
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
        """Set each robot's friction. The floor is one plane, and so stays flat."""
        for row, link in itertools.product(np.flatnonzero(friction != self._floors), self._feet):
            pybullet.changeDynamics(self._robots[row], link, lateralFriction=friction[row], **self._world)
        self._floors = friction.copy()
        return np.zeros_like(heights)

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
        rig = self._rig
        values = {name: each[row] for name, each in self._values.items()}
        tree = with_fitted_trunk(rig.tree, values) if rig.feet else rig.tree
        with urdf_of(tree, with_solids=bool(rig.objects or rig.feet)) as path:
            options = {"useFixedBase": not rig.feet, "flags": pybullet.URDF_USE_INERTIA_FROM_FILE}
            return int(pybullet.loadURDF(path, self._sites[row], **options, **self._world))

    def _set_up(self, row: int, links: list[int]) -> None:
        """Give one robot its masses and its rotors, and switch off PyBullet's own motors and damping."""
        robot = self._robots[row]
        rotors = self._rotors[row]
        world = self._world
        tree = self._rig.tree
        values = {name: each[row] for name, each in self._values.items()}
        for body, own in ((robot, links), (rotors, range(len(self._own)))):
            pybullet.setJointMotorControlArray(
                body, own, pybullet.VELOCITY_CONTROL, forces=[0] * len(own), **world
            )
            pybullet.changeDynamics(
                body, -1, linearDamping=0, angularDamping=0, maxJointVelocity=1e3, **world
            )
        if self._rig.feet:  # robots that walk pass through each other
            for link in (-1, *links):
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

    def _add(self, thing: FreeObject, row: int) -> int:
        mass = thing.mass * self._values["object_mass"][row]
        friction = thing.friction * self._values["object_friction"][row]
        shape = pybullet.createCollisionShape(**_shape_of(thing), **self._world)
        body = pybullet.createMultiBody(mass, shape, **self._world)
        pybullet.changeDynamics(
            body, -1, lateralFriction=friction, linearDamping=0, angularDamping=0, **self._world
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

    def _place(self, rows: np.ndarray, bodies: Bodies, passive: np.ndarray | None) -> None:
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

    def _bear_the_links(self, positions: np.ndarray) -> None:
        """Lift the compensated part of each link by its own weight, for one step."""
        tree = self._rig.tree
        scales = np.ones((len(self._robots), len(tree.bodies)))
        scales[:, tree.numbers] = self._values["mass"]
        lifts = -(scales * [mass.kilograms for mass in self._compensated])[..., None] * tree.gravity
        centres = carried(
            tree.motions(positions)[:, :-1], np.array([each.centre for each in self._compensated])
        )
        if self._rig.feet:
            trunks = self.trunks()
            centres = trunks[:, None, :3] + centres @ rotation(trunks[:, 3:7]).as_matrix().swapaxes(1, 2)
        for row, number in np.ndindex(scales.shape):
            centre = self._sites[row] + centres[row, number]
            pybullet.applyExternalForce(
                self._robots[row],
                self._all[number],
                lifts[row, number],
                centre,
                pybullet.WORLD_FRAME,
                **self._world,
            )

    def _advance(self, torque: np.ndarray, friction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self._is_compensated:
            self._bear_the_links(self._joint_states()[0])
        if self._has_passive_torques:
            positions, velocities = self._joint_states()
            torque = torque + spring_torques(self._rig.tree, positions) - self._mimic_viscous * velocities
        friction = friction + self._mimic_friction
        self._drive(self._robots, self._own, ~self._on_rotors, torque, friction)
        self._drive(self._rotors, list(range(len(self._own))), self._on_rotors, torque, friction)
        pybullet.stepSimulation(**self._world)
        return self._joint_states()

    def _drive(
        self, bodies: list[int], links: list[int], mask: np.ndarray, torque: np.ndarray, friction: np.ndarray
    ) -> None:
        """Apply the torques, and the dry friction as a brake, to those links that are in the mask."""
        control = pybullet.setJointMotorControlArray
        for body, pushes, brakes in zip(
            bodies, (mask * torque).tolist(), (mask * friction).tolist(), strict=True
        ):
            control(body, links, pybullet.VELOCITY_CONTROL, forces=brakes, **self._world)
            control(body, links, pybullet.TORQUE_CONTROL, forces=pushes, **self._world)

    def _joint_states(self) -> tuple[np.ndarray, np.ndarray]:
        rows = [pybullet.getJointStates(robot, self._own, **self._world) for robot in self._robots]
        states = np.array([[joint[:2] for joint in row] for row in rows])
        return states[..., 0], states[..., 1]


def _links_of(robot: int, world: dict[str, int]) -> dict[str, int]:
    """PyBullet's number for each link, by name."""
    count = pybullet.getNumJoints(robot, **world)
    return {pybullet.getJointInfo(robot, link, **world)[1].decode(): link for link in range(count)}


def _shape_of(thing: FreeObject) -> dict[str, Any]:
    """The arguments for its collision shape."""
    return {
        "shapeType": getattr(pybullet, f"GEOM_{thing.kind.upper()}"),
        "radius": thing.size[0],
        "halfExtents": np.resize(thing.size, 3),
        "height": 2 * thing.size[-1],
    }
