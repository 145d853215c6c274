"""One robot's simulators, bare or grounded, in this process or on workers."""

from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from sim2real.core.arrays import Arrays, DeviceArrays
from sim2real.core.extras import require_pybullet
from sim2real.core.robot import Robot, Simulator
from sim2real.core.streams import STDERR, silenced
from sim2real.core.threads import tuned_numpy
from sim2real.core.workers.pool import RobotPool
from sim2real.core.workers.process_worker import ProcessWorker
from sim2real.core.workers.ray_worker import RayWorker
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.network import MlpEnsemble
from sim2real.wheeled.grounding import inverse
from sim2real.wheeled.grounding.forward import ForwardFit
from sim2real.wheeled.grounding.grounded import GroundedRobot, SteeredRobot
from sim2real.wheeled.rig import Rig
from sim2real.wheeled.settings import SimSettings, Solver
from sim2real.wheeled.simulators.planar import PlanarRobot

if TYPE_CHECKING:
    from sim2real.wheeled.simulators.bullet import BulletRobot

_WORTH_A_WORKER = 4  # robots; fewer are stepped sooner than they are sent


@dataclass(frozen=True)
class Simulators:
    """Opens simulators for a rig. Any `backend` but "planar" is PyBullet, as the node of `sim.launch` is."""

    rig: Rig
    settings: SimSettings
    ray_address: str | None = None

    def open(self, backend: str, count: int, device: str = "cpu") -> Simulator:
        if backend == "planar":
            return PlanarRobot(self.rig, count, Arrays() if device == "cpu" else DeviceArrays(device))
        self.vet()
        make = partial(bullet, self.settings.solver)
        workers = min(self.settings.workers, count // _WORTH_A_WORKER)
        if not workers:
            return make(self.rig, count)
        worker = partial(RayWorker, self.ray_address) if self.ray_address else ProcessWorker
        return RobotPool(self.rig, count, workers, partial(worker, make, self.rig))

    def bare(self, backend: str, count: int) -> Simulator:
        """Open one in this process, with no scenery or lidar, which is all that grounding needs."""
        if backend != "planar":
            self.vet()
        return _in_process(backend, self._bare_rig, self.settings.solver, count)

    def vet(self) -> None:
        """Check a user's URDF in this process, so that a bad one is not left to a dying worker to name."""
        if self.rig.spec.urdf:
            _vet_once(self.name("pybullet"), self._bare_rig, self.settings.solver)

    def name(self, backend: str) -> str:
        """Give a key that differs between simulators which need different inverse models."""
        if backend == "planar":
            return "planar"
        solver = self.settings.solver
        urdf = self.rig.spec.urdf
        model = f" {urdf.digests()['robot.urdf.file']} on spheres" if urdf else ""
        return f"pybullet {solver.rate:g} Hz {solver.iterations} iterations{model}"

    def inverse(self, backend: str) -> MlpEnsemble:
        return learned_inverse(self.name(backend), self._bare_rig, self.settings.solver)

    def all_move_alike(self, grounding: Grounding | None, ends_at_contact: bool = False) -> bool:
        """Whether the forward model alone decides the motion: the body is given it, until any contact."""
        fit = grounding and grounding.forward
        return isinstance(fit, ForwardFit) and fit.exact and (ends_at_contact or not self.rig.has_scenery)

    def grounded(
        self, simulator: Simulator, backend: str, grounding: Grounding | None, stochastic: bool = True
    ) -> Robot:
        """Wrap `simulator` in `grounding`. An inverse model is learned now, if that has none for it."""
        if not (grounding and isinstance(grounding.forward, ForwardFit)):
            return simulator
        fit = grounding.forward
        name = self.name(backend)
        # The planar model has no dynamics for a network to undo, and PyBullet's matter only in a collision.
        if (fit.exact and backend == "planar") or self.all_move_alike(grounding):
            return GroundedRobot(simulator, fit, None, stochastic)
        if name not in grounding.inverses:
            grounding.inverses[name] = self.inverse(backend)._asdict()
        kind = GroundedRobot if fit.exact else SteeredRobot
        return kind(simulator, fit, MlpEnsemble(**grounding.inverses[name]), stochastic)

    @property
    def _bare_rig(self) -> Rig:
        return replace(self.rig, ray_angles=(), obstacles=0, walls=0, navigates=False, races=False)


@cache
def learned_inverse(name: str, rig: Rig, solver: Solver) -> MlpEnsemble:
    """Learn a simulator's inverse model. Its seed is fixed, so the same simulator always gives the same."""
    with tuned_numpy(), closing(_in_process(name, rig, solver, inverse.ROBOTS)) as robot:
        return inverse.learn_inverse(robot, rig.drive, np.random.default_rng(0))


@cache
def _vet_once(name: str, rig: Rig, solver: Solver) -> None:
    """Check a user's URDF. `name` is for the cache, in case the file is edited."""
    from sim2real.wheeled.simulators.vetting import vet

    assert rig.spec.urdf
    with closing(bullet(solver, rig, 1)) as robot:
        vet(robot, rig.spec.urdf.chassis())


def bullet(solver: Solver, rig: Rig, count: int) -> "BulletRobot":
    require_pybullet("this simulator")
    with silenced(STDERR):  # PyBullet announces its build time in every process
        from sim2real.wheeled.simulators.bullet import BulletRobot

    return BulletRobot(rig, count, solver)


def _in_process(backend: str, rig: Rig, solver: Solver, count: int) -> Simulator:
    return PlanarRobot(rig, count) if backend == "planar" else bullet(solver, rig, count)
