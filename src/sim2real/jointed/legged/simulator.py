"""The simulator, on its feet."""

from typing import ClassVar

import numpy as np

from sim2real.core.arrays import Array, Arrays, select, take
from sim2real.core.fusion import Fused
from sim2real.jointed.legged.rig import ORIENTATION, POSITION, SPIN, LeggedRig, LegState, tilt_of
from sim2real.jointed.parameters import Values
from sim2real.jointed.rotations import UPRIGHT, orientation_of, perturbed, rotation
from sim2real.jointed.settings import SimSettings
from sim2real.jointed.simulator import EngineRobot, JointSimulator
from sim2real.jointed.state import JointStart, JointState

_BETWEEN_PUSHES = 5.0  # seconds, on average
_SETTLING = 1.0  # seconds
_SETTLED = 0.2  # rad of lean, beyond which it is falling
_PUSH = 0.5  # of the rig's `speed`
_BUMPS = 0.053  # of its height
_BIPEDS_BUMPS = 0.02


class OnFeet(EngineRobot):
    """Robots that stand on a floor, and have an IMU."""

    rig: LeggedRig
    friction: np.ndarray
    footholds: np.ndarray
    """The floor's height, under each foot."""
    _sag: tuple[np.ndarray, np.ndarray] | None = None
    """How far each one's joints yield as it stands, and the orientation of its trunk."""

    def _set_down(self, friction: np.ndarray, tilt_noise: float, gyro_noise: float) -> None:
        self._soles = Fused(self.rig.soles)
        self.friction = friction
        self._imu_noise = (tilt_noise, gyro_noise)
        self.footholds = self._engine.lay_floor(friction, np.zeros((self.count, len(self.rig.feet))))
        if self.rig.is_biped and self.rig.can_stand:
            self._sag = self._settled()

    def _settled(self) -> tuple[np.ndarray, np.ndarray]:
        """Let each robot come to rest on its soles, which a stance seldom has quite level."""
        rig = self.rig
        home = rig.home(self.count, self.arrays)
        EngineRobot.reset(self, self.arrays.flags(self.count, True), home)
        for _ in range(round(_SETTLING / rig.period)):
            EngineRobot.step(self, home.positions)
        orientation = self.bodies.trunk[ORIENTATION]
        falls = tilt_of(orientation) > _SETTLED
        return select(falls, 0, self.bodies.positions - home.positions), select(falls, UPRIGHT, orientation)

    def _as_it_rests(self, placement: JointStart) -> JointStart:
        """It keeps the placement's clearance from the floor."""
        if not self._sag:
            return placement
        sag, lean = self._sag
        positions = placement.positions + sag
        trunk = placement.trunk.copy()
        trunk[ORIENTATION] = orientation_of(rotation(trunk[ORIENTATION]) * rotation(lean))
        trunk[:, 2] -= self.rig.heights(placement.positions, placement.trunk[ORIENTATION])
        trunk[:, 2] += self.rig.heights(positions, trunk[ORIENTATION])
        return placement._replace(positions=positions, trunk=trunk)

    def _rebuild(self) -> None:
        super()._rebuild()
        self._engine.lay_floor(self.friction, self.footholds)

    def _state(self, velocities: np.ndarray, command: np.ndarray) -> LegState:
        trunk = self.bodies.trunk
        soles = self._soles(np.float32(self.bodies.positions), np.float32(trunk[ORIENTATION]))
        feet = trunk[POSITION][:, None] + soles
        feet[..., 2] -= self.footholds
        return LegState._make([*super()._state(velocities, command), trunk, feet, self._torque])

    def _shown(self, state: LegState) -> LegState:
        return state._replace(trunk=noisy(state.trunk, self._imu_noise, self.arrays))


class LeggedSimulator(OnFeet, JointSimulator):
    """Each episode has another floor. `settings` may add pushes and bumps."""

    saved: ClassVar[tuple[str, ...]] = (*JointSimulator.saved, "friction", "footholds")

    def __init__(
        self, rig: LeggedRig, values: Values, settings: SimSettings, noise: dict[str, float]
    ) -> None:
        super().__init__(rig, values, settings, noise["position_noise"])
        self._floors = settings.floors
        self._push = push_of(rig, settings)
        usual_bumps = (_BIPEDS_BUMPS if rig.is_biped else _BUMPS) * rig.height
        self._bumps = usual_bumps if settings.bumps is None else settings.bumps
        self._usual_friction = values["floor_friction"]
        self._set_down(self._usual_friction, noise["tilt_noise"], noise["gyro_noise"])

    def reset(self, mask: Array, placement: JointStart) -> JointState:
        drawn = self._usual_friction * self._floors ** self.arrays.uniform(self.count)
        self.friction = select(mask, drawn, self.friction)
        self.footholds = self._engine.lay_floor(self.friction, select(mask, 0, self.footholds))
        return super().reset(mask, placement)

    def step(self, command: Array) -> JointState:
        if self._bumps:
            self._move_footholds()
        if self._push:
            self._shove()
        return super().step(command)

    def _move_footholds(self) -> None:
        """Draw a new height for the floor under each foot that is well clear of any."""
        bumps = self._bumps
        drawn = bumps * self.arrays.generator.random(self.footholds.shape)
        is_clear = self.state.feet[..., 2] + self.footholds > 2 * bumps
        self.footholds = self._engine.lay_floor(self.friction, np.where(is_clear, drawn, self.footholds))

    def _shove(self) -> None:
        (rows,) = (self.arrays.generator.random(self.count) < self.rig.period / _BETWEEN_PUSHES).nonzero()
        if len(rows):
            self.bodies.trunk[rows, 7:9] += self._push * self.arrays.uniform(len(rows), 2)
            self._engine.place(rows, take(self.bodies, rows), self._engine.passive()[rows])


def push_of(rig: LeggedRig, settings: SimSettings) -> float:
    """The most speed that a push adds (m/s)."""
    return _PUSH * rig.speed if settings.push is None else settings.push


def noisy(trunk: np.ndarray, noise: tuple[float, float], arrays: Arrays) -> np.ndarray:
    """Trunks as an IMU shows them. `noise` is that of its orientation, and of its spin."""
    shown = trunk.copy()
    tilt, spin = (each * arrays.normal(len(trunk), 3) for each in noise)
    shown[ORIENTATION] = perturbed(trunk[ORIENTATION], tilt)
    shown[SPIN] += spin
    return shown
