"""The default forward model: a physical fit, plus an ensemble of networks for what that misses."""

import math

import numpy as np
from typing_extensions import Self

from sim2real.core.arrays import Array, Arrays, namespace, select
from sim2real.core.fusion import fused
from sim2real.core.stored import stored_as
from sim2real.grounding.network import MlpEnsemble
from sim2real.wheeled.grounding.delay import Delay
from sim2real.wheeled.grounding.extensions import IDLE_WITH_TYRES
from sim2real.wheeled.grounding.forward import ForwardFit, ForwardModel, Prediction
from sim2real.wheeled.grounding.jitter import Jitter, Lateness, worst
from sim2real.wheeled.grounding.physical import WheeledModel
from sim2real.wheeled.grounding.residual import FilterBank, disagreement_of, in_motion
from sim2real.wheeled.grounding.tyres import has_tyres
from sim2real.wheeled.parameters import Parameter

NOISE_TIME = 0.5
"""Seconds over which the motion that no model explains stays correlated."""

_LOUDEST = 6.0  # times the steady noise; a glitch in a log must not drown the model

TIMEOUT = Parameter(
    "s", math.inf, 0, math.inf, "It stops by itself when commands have been silent for this long."
)
JITTER = Parameter(
    "s", 0, 0, math.inf, "Commands get lost or held up. One in twenty takes this much longer than the delay."
)


class EnsembleFit(ForwardFit):
    """The physical parameters, the networks that correct them, and the noise that is left."""

    parameters: dict[str, float] = stored_as("physical")
    residual: MlpEnsemble | None
    """None for the physics alone."""
    usual_disagreement: float = 0.0
    """What the networks' disagreement stays under, in nearly all of the log's own steps."""
    time_constants: tuple[float, ...] = ()
    load_times: tuple[float, ...] = ()
    motion_times: tuple[float, ...] = ()
    """The time constants of the `FilterBank` (s). An older fit has none, and sees the last commands."""
    noise: list[float]
    """The standard deviation of the velocity that neither explains, in each coordinate."""
    unrest: list[list[float]] | None = None
    """(lead, coordinate): the noise's variance, as a multiple, for each unit of the memory's `unrest`.

    Policies drive harder than test signals do, and errors grow with that. An older fit has steady noise.
    """
    jitter: Lateness | None = None
    """None where the delay is steady."""
    trust: float | None = None
    """How far a replay moves the model's state towards a measured velocity. An older fit takes only that."""
    unexplained: float | None = None
    """The held-out error as a share of the motion, in the worst coordinate. An older fit has none."""
    usually_unexplained: float | None = None
    """The same by the median, which leaves out the few skids of test signals."""
    with_jitter: float | None = None
    """The same with the part that jitter accounts for, which training draws and no replay can follow."""
    reached: dict[str, float] | None = None
    """Of a car: the `speed`, `cornering` and `braking` that its logs sustain."""

    def model(self, physical: WheeledModel, count: int, arrays: Arrays, stochastic: bool) -> ForwardModel:
        return EnsembleModel(self, physical, count, arrays, stochastic)

    @property
    def settling(self) -> float:
        """The seconds that its state needs to settle. A controller that overshoots is slow to forget."""
        has_controller = bool(self.parameters.keys() & {"side_lag", "speed_jerk", "turn_jerk"})
        return 4 * super().settling if has_controller else super().settling

    @property
    def described(self) -> dict[str, float]:
        """Its parameters, as a user is shown them."""
        idle = IDLE_WITH_TYRES if has_tyres(self.parameters) else ()
        described = {name: value for name, value in self.parameters.items() if name not in idle}
        if self.command_timeout:
            described["command_timeout"] = self.command_timeout
        if self.jitter and worst(self.jitter) > 0:
            described["jitter"] = worst(self.jitter)
        return described

    def members(self) -> list[Self]:
        """This fit with each of its networks alone."""
        if self.residual is None:
            return [self]
        return [self.model_copy(update={"residual": network}) for network in self.residual.members()]


class EnsembleModel(ForwardModel):
    """Runs an `EnsembleFit`.

    Each episode draws a member, noise and jitter; or with no `stochastic`, the mean.
    """

    saved = ("state", "memory", "member", "noise", "lateness")

    def __init__(
        self, fit: EnsembleFit, physical: WheeledModel, count: int, arrays: Arrays, stochastic: bool
    ) -> None:
        self.history_length = fit.history_length
        self._arrays = arrays
        self._stochastic = stochastic
        values = {name: arrays.asarray([value]) for name, value in fit.parameters.items()}
        self._physics = physical.physics(values, fit.exact)
        self._delay = Delay(self._physics.delays, physical.period, self.history_length)
        self._residual = fit.residual.map(arrays.asarray) if fit.residual else None
        self._scale = arrays.asarray(physical.motion_scale)
        self._limits = arrays.asarray(physical.limits)
        self._memory = FilterBank(
            fit.time_constants, fit.load_times, fit.motion_times, physical.period, self._limits, self._scale
        )
        self._trust = fit.trust
        self._unrest = arrays.asarray(fit.unrest) if fit.unrest else None
        self._jitter = Jitter(fit.jitter, physical.period, arrays) if fit.jitter and stochastic else None
        self._persistence = math.exp(-physical.period / NOISE_TIME)
        self._innovation = arrays.asarray(np.array(fit.noise) * math.sqrt(1 - self._persistence**2))
        self.state = arrays.zeros(count, self._physics.state_size)
        self.memory = arrays.zeros(count, self._memory.size)
        self.noise = arrays.zeros(count, len(fit.noise))
        self.lateness = arrays.zeros(count, 1)
        self.member = arrays.zeros(count, len(fit.members()))  # one-hot
        self._no_residuals = arrays.zeros(count, 1, len(fit.noise))

    def begin(self, mask: Array) -> None:
        draw = self._arrays.uniform(*self.member.shape)
        chosen = draw.argmax(axis=1)[:, None] == self._arrays.arange(self.member.shape[1])
        self.member = select(mask, self._arrays.asarray(chosen), self.member)
        self.noise = select(mask, 0, self.noise)
        self.memory = select(mask, 0, self.memory)

    def synchronise(self, mask: Array, velocity: Array, history: Array) -> None:
        self.state = self._synchronised(mask, velocity, history, self.state)

    @fused
    def _synchronised(self, mask: Array, velocity: Array, history: Array, state: Array) -> Array:
        return select(mask, self._physics.state_for(velocity, self._delay(history)), state)

    def lead_in(self, everyone: Array, velocity: Array, commands: Array) -> None:
        """Run the earlier commands through the model, since a velocity shows only part of its state."""
        if self._trust is None:
            return super().lead_in(everyone, velocity, commands)
        ages = range(commands.shape[1] - self.history_length, -1, -1)
        self.synchronise(everyone, velocity, commands[:, ages[0] :])
        for age in ages:
            history = commands[:, age : age + self.history_length]
            predicted, _ = self.predict(history, velocity)
        measured, modelled = (
            self._physics.state_for(each, self._delay(history)) for each in (velocity, predicted)
        )
        self.state = self.state + self._trust * (measured - modelled)

    def predict(self, history: Array, simulated: Array) -> Prediction:
        if self._jitter:
            self.lateness = self._jitter(self.lateness)
        self.state, self.memory, velocity, inputs = self._by_physics(
            self.state, self.memory, history, self.lateness
        )
        residuals = self._residual(inputs).swapaxes(0, 1) if self._residual else self._no_residuals
        if not self._stochastic:
            return Prediction(self._with_mean(velocity, residuals))
        draws = self._arrays.normal(*self.noise.shape)
        self.noise, *prediction = self._with_own(velocity, residuals, self.member, self.noise, draws, inputs)
        return Prediction(*prediction)

    @fused
    def _by_physics(self, before: Array, memory: Array, history: Array, lateness: Array) -> tuple[Array, ...]:
        """The next state and memory, the velocity, and the networks' inputs."""
        command = self._delay(history, lateness if self._jitter else None)
        state, velocity = self._physics.step(before, command)
        if self._memory.size:
            memory, inputs = self._memory.step(memory, command, velocity)
            return state, memory, velocity, inputs
        change = 4 * (state - before)[:, : len(self._limits)] / self._limits
        commands = (history / self._limits).reshape(len(history), -1)
        inputs = namespace(velocity).concatenate([velocity / self._scale, change, commands], axis=1)
        return state, memory, velocity, inputs

    @fused
    def _with_mean(self, velocity: Array, residuals: Array) -> Array:
        """The velocity with the mean of the (batch, member, coordinate) `residuals`."""
        return velocity + in_motion(velocity, self._scale) * residuals.mean(axis=1) * self._scale

    @fused
    def _with_own(
        self, velocity: Array, residuals: Array, member: Array, noise: Array, draws: Array, inputs: Array
    ) -> tuple[Array, Array, Array]:
        """The next noise; the velocity with that and its member's residual; and the members' disagreement."""
        correction = (residuals * member[..., None]).sum(axis=1)
        noise = self._persistence * noise + self._innovation * draws
        loudness = 1.0
        if self._unrest is not None:
            loudness = (self._memory.unrest(inputs) @ self._unrest).clip(1, _LOUDEST**2) ** 0.5
        added = in_motion(velocity, self._scale) * (correction * self._scale + loudness * noise)
        return noise, velocity + added, disagreement_of(residuals)
