"""The stand-in for a jointed robot: the other engine, and servos that share no code with the simulator's."""

import math

import numpy as np

from sim2real.core.arrays import Array, push
from sim2real.core.extras import has_pybullet
from sim2real.core.robot import RealRobot
from sim2real.jointed.actuator_model import effort_range
from sim2real.jointed.engines.factory import SECOND_MUJOCO, beyond_pybullet
from sim2real.jointed.model.notices import tell
from sim2real.jointed.parameters import OBJECTS, STANDING, Values, nominal, stacked
from sim2real.jointed.rig import JointRig
from sim2real.jointed.scene import poses
from sim2real.jointed.settings import SimSettings, StandinSettings
from sim2real.jointed.simulator import EngineRobot, physics_rate
from sim2real.jointed.state import JointStart, JointState

_REPORT = 0.01  # seconds between the positions that it logs
_PUTTING_BACK = 1.0  # seconds
_BREAKAWAY = 0.05  # rad/s, over which stiction fades
_JAM = 1e3  # N·m of friction
_OWN = (
    "stiffness",
    "damping",
    "max_effort",
    "no_load_speed",
    "armature",
    "viscous",
    "friction",
    "mass",
    "inertia",
    "payload",
)


class JointStandin(EngineRobot, RealRobot):
    """A simulated robot with the faults in `real.standin`, which no model or learner is told of."""

    saved = (*EngineRobot.saved, "sent", "arrivals", "slack", "now")
    rate = 400.0  # Hz, of its physics

    def __init__(self, rig: JointRig, count: int, settings: StandinSettings, sim: SimSettings) -> None:
        # Its commands take one path to all joints, so it has the longest of its model's delays and lags.
        latency = (rig.tree.column("delay") + rig.tree.column("lag")).max()
        settings = settings.model_copy(update={"delay": settings.delay + float(latency)})
        self._settings = settings
        self._values = _values_of(rig, settings)
        rate = max(self.rate, 2 * physics_rate(rig, sim)) if rig.mechanisms else self.rate
        values = stacked([self._values], np.zeros(count, int))
        super().__init__(rig, values, sim.model_copy(update={"rate": rate}))
        on_the_way = 2 + math.ceil((settings.delay + settings.delay_jitter) / self._step / self._held_for)
        joints = len(rig.channels)
        self.sent = np.zeros((count, on_the_way, joints))
        self.arrivals = np.zeros((count, on_the_way))
        self.slack = np.zeros((count, joints))
        self.now = 0.0
        self.jammed = np.zeros(joints, bool)
        """The joints that something holds fast, as after a collision."""
        self.is_damping = False
        """Whether its position servos have let go."""

    def reset(self, mask: Array, placement: JointStart) -> JointState:
        """Reset the robots. A log first shows the objects come to rest, and then a pause for putting back."""
        if self.tracker and self.traffic and self.now and mask[0]:
            if mask.all():
                for _ in range(round(_PUTTING_BACK / self.rig.period)):
                    self.step(self.state.commands)
            self.now += _PUTTING_BACK
        return super().reset(mask, placement)

    def step(self, command: Array) -> JointState:
        state = super().step(command)
        if self.tracker and self.traffic and "objects" in self.traffic:
            for number in np.flatnonzero(~self.tracker.is_hidden[0]):
                self._log("objects", np.append(number, self.shown.objects[0, number, poses.FROM_OURS])[None])
        return state

    def _backend(self, settings: SimSettings) -> str:
        """The engine that does not train, if that can carry the model."""
        if self.rig.mechanisms:
            tell(f"{beyond_pybullet(self.rig)}. The stand-in is MuJoCo too, with other settings and servos")
            return SECOND_MUJOCO
        if not has_pybullet():
            tell("PyBullet is not installed. The stand-in is MuJoCo too, with other settings and servos")
            return SECOND_MUJOCO
        return "mujoco" if settings.backend == "pybullet" else "pybullet"

    def _settle(self, rows: np.ndarray, command: np.ndarray) -> None:
        self.sent[rows] = command[:, None]
        self.slack[rows] = 0

    def _send(self, command: np.ndarray) -> None:
        delay = self._settings.delay + self._settings.delay_jitter * self.arrays.uniform(self.count)
        self.sent = push(self.sent, command)
        self.arrivals = push(self.arrivals, self.now + delay.astype(float))
        self._log("commands", command)

    def _efforts(
        self, substep: int, positions: np.ndarray, velocities: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        settings = self._settings
        values = self._values
        if self.traffic and substep % max(1, round(_REPORT / self._step)) == 0:
            self._log("joints", self._measured(positions))
        target = self.sent[np.arange(self.count), (self.arrivals <= self.now + 1e-9).argmax(axis=1)]
        target = values["gain"] * target + values["offset"]
        self.now += self._step
        motor = settings.gain * self._asked(target, positions, velocities)
        left = (1 - np.sign(motor) * velocities / values["no_load_speed"]).clip(0, 1)  # by its back-EMF
        least, most = effort_range(values)
        motor = motor.clip(left * least, left * most)
        if settings.sag:
            motor = motor * (1 - settings.sag * abs(motor).sum(axis=1, keepdims=True)).clip(min=0.2)
        friction = values["friction"] + settings.load_friction * abs(motor)
        friction = friction * (1 + settings.stiction * np.exp(-((velocities / _BREAKAWAY) ** 2)))
        torque = self._through_the_gears(motor, velocities) - values["viscous"] * velocities
        return torque, np.where(self.jammed, friction + _JAM, friction)

    def _asked(self, target: np.ndarray, positions: np.ndarray, velocities: np.ndarray) -> np.ndarray:
        """The torque that the servos ask of their motors."""
        values = self._values
        takes_positions = self.rig.takes_positions
        if self.is_damping:
            return -values["damping"] * velocities
        if self.rig.control != "torque":
            target = target - np.where(takes_positions, self._counted(positions), velocities)
        error = np.where(abs(target) > self._settings.dead_band, target, 0)
        if self.rig.control == "torque":
            return error
        servoed = values["stiffness"] * error - values["damping"] * velocities
        return np.where(takes_positions, servoed, values["damping"] * error)

    def _through_the_gears(self, motor: np.ndarray, velocities: np.ndarray) -> np.ndarray:
        """The torque at the joints. While a motor crosses the backlash, its joint gets nothing."""
        play = self._settings.backlash / 2
        if not play:
            return motor
        free_speed = motor / (self._values["viscous"] + self._values["damping"] + 1e-3)
        self.slack = (self.slack + self._step * (free_speed - velocities)).clip(-play, play)
        return np.where(abs(self.slack) >= play, motor, self._values["viscous"] * velocities)

    def _measured(self, positions: np.ndarray) -> np.ndarray:
        return self._counted(positions + self._settings.position_noise * self.arrays.normal(*positions.shape))

    def _counted(self, positions: np.ndarray) -> np.ndarray:
        tick = self._settings.resolution
        return tick * np.round(positions / tick) if tick else positions

    def _log(self, stream: str, rows: np.ndarray) -> None:
        if self.traffic:
            self.traffic[stream].append(np.append(self.now, rows[0]))


def _values_of(rig: JointRig, settings: StandinSettings) -> Values:
    values = nominal(rig)
    for key, name in ({key: key for key in _OWN} | {"signs": "sign", "zeros": "zero"}).items():
        values[name] = rig.each(f"real.standin.{key}", getattr(settings, key), values[name])
    standing = settings.trunk_payload, *settings.trunk_shift, settings.floor_friction
    values |= {name: np.array(getattr(settings, name)) for name in OBJECTS}
    return values | dict(zip(STANDING, np.array(standing), strict=True))
