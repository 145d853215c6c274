"""The published methods that the default is measured against."""

import numpy as np
from typing_extensions import Self

from sim2real.core.arrays import Array, Arrays, select
from sim2real.core.state import Checkpoint
from sim2real.core.stored import stored_as
from sim2real.grounding.network import MlpEnsemble, regress
from sim2real.wheeled.grounding.delay import Delay
from sim2real.wheeled.grounding.forward import ForwardFit, ForwardModel, Prediction
from sim2real.wheeled.grounding.physical import WheeledModel
from sim2real.wheeled.grounding.windows import Windows


class RandomisedFit(ForwardFit):
    """Domain randomisation: each episode draws a robot from ranges that were fixed beforehand."""

    ranges: dict[str, tuple[int | float, int | float]]  # a 0 stays one, as a grounding's digest needs

    @classmethod
    def of(cls, physical: WheeledModel, history_length: int, spread: float) -> Self:
        longest_delay = (history_length - 1) * physical.period
        wide = physical.wide_ranges(longest_delay, spread)
        table = physical.parameters()
        ranges = {name: wide.get(name, (row.nominal, row.nominal)) for name, row in table.items()}
        return cls(history_length=history_length, ranges=ranges, exact=True)

    def model(self, physical: WheeledModel, count: int, arrays: Arrays, stochastic: bool) -> ForwardModel:
        return RandomisedModel(self, physical, count, arrays, stochastic)


class RandomisedModel(ForwardModel):
    saved = ("state", "draws")

    def __init__(
        self, fit: RandomisedFit, physical: WheeledModel, count: int, arrays: Arrays, stochastic: bool
    ) -> None:
        self.history_length = fit.history_length
        self._physical = physical
        self._arrays = arrays
        self._names = list(fit.ranges)
        low, high = np.array(list(fit.ranges.values())).T
        self._centre = arrays.asarray((high + low) / 2)
        self._spread = arrays.asarray((high - low) / 2 if stochastic else np.zeros_like(low))
        self.draws = arrays.zeros(count, len(self._names))
        self._build()
        self.state = arrays.zeros(count, self._physics.state_size)

    def begin(self, mask: Array) -> None:
        self.draws = select(mask, self._arrays.uniform(*self.draws.shape), self.draws)
        self._build()

    def restore(self, checkpoint: Checkpoint) -> None:
        super().restore(checkpoint)
        self._build()

    def synchronise(self, mask: Array, velocity: Array, history: Array) -> None:
        self.state = select(mask, self._physics.state_for(velocity, self._delay(history)), self.state)

    def predict(self, history: Array, simulated: Array) -> Prediction:
        self.state, velocity = self._physics.step(self.state, self._delay(history))
        return Prediction(velocity)

    def _build(self) -> None:
        values = dict(zip(self._names, (self._centre + self._spread * self.draws).T, strict=True))
        self._physics = self._physical.physics(values)
        self._delay = Delay(self._physics.delays, self._physical.period, self.history_length)


class OneStepFit(ForwardFit):
    """GAT (Hanna and Stone, 2017) and its stochastic form, SGAT (Desai et al., 2020).

    The next velocity comes from the simulator's last one and the newest command. As published, it has no
    history of earlier ones.
    """

    history_length: int = stored_as("ages", default=1)
    network: MlpEnsemble
    """Gives the mean change of velocity, and then the logarithms of its standard deviations."""
    sampled: bool
    blend: float

    @classmethod
    def of(
        cls,
        windows: Windows,
        physical: WheeledModel,
        sampled: bool,
        blend: float,
        history_length: int,
        generator: np.random.Generator,
    ) -> Self:
        after = physical.differentiate(windows.positions)
        size = len(physical.motion_scale)
        before = np.concatenate([windows.velocity[:, None], after[:, :-1]], axis=1)
        commands = np.concatenate(
            [windows.history[:, : history_length - 1][:, ::-1], windows.commands], axis=1
        )
        steps = windows.commands.shape[1]
        newest_first = [commands[:, first : first + steps] for first in reversed(range(history_length))]
        x = np.concatenate([before, *newest_first], axis=-1) / _input_scale(physical, history_length)
        y = (after - before) / _step_scale(physical)

        def loss(output: Array, target: Array) -> Array:
            error = output[:, :size] - target
            log_std = output[:, size:]
            return error**2 * (-2 * log_std).exp() / 2 + log_std if sampled else error**2

        network = regress(np.concatenate(x), np.concatenate(y), loss, 2 * size, 1500, generator)
        return cls(
            network=network, sampled=sampled, blend=blend, history_length=history_length, exact=blend == 1
        )

    def model(self, physical: WheeledModel, count: int, arrays: Arrays, stochastic: bool) -> ForwardModel:
        return OneStepModel(self, physical, arrays, stochastic)


class OneStepModel(ForwardModel):
    catch_up = 0.0

    def __init__(self, fit: OneStepFit, physical: WheeledModel, arrays: Arrays, stochastic: bool) -> None:
        self.blend = fit.blend
        self._arrays = arrays
        self._sampled = fit.sampled and stochastic
        self.history_length = fit.history_length
        self._network = fit.network.map(arrays.asarray)
        self._input_scale = arrays.asarray(_input_scale(physical, fit.history_length))
        self._step_scale = arrays.asarray(_step_scale(physical))

    def predict(self, history: Array, simulated: Array) -> Prediction:
        xp = self._arrays.xp
        size = len(self._step_scale)
        inputs = xp.concatenate([simulated, history.reshape(len(history), -1)], axis=1)
        output = self._network(inputs / self._input_scale)[0]
        change = output[:, :size]
        if self._sampled:
            change = change + xp.exp(output[:, size:].clip(max=0)) * self._arrays.normal(*change.shape)
        return Prediction(simulated + change * self._step_scale)


def _input_scale(physical: WheeledModel, history_length: int) -> np.ndarray:
    return np.concatenate([physical.motion_scale, *[physical.limits] * history_length])


def _step_scale(physical: WheeledModel) -> np.ndarray:
    """A large change of velocity in one period."""
    return physical.motion_scale * 2 * physical.period
