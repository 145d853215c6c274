"""Grounding for any environment with continuous actions, over chosen fields of its observation.

With no robot to give it structure, the forward model is a network. It predicts the fields' change
from the observation and a history of actions, and the inverse model finds the action for that change.

The simulator's action limits still hold. An environment cannot be put into a logged state, so errors are
those of one step.
"""

import numpy as np
from typing_extensions import Self

from sim2real.core.arrays import Array, push, select
from sim2real.core.stored import Stored, stored_as
from sim2real.core.vec_env import Transition, VecEnv, VecEnvWrapper
from sim2real.grounding.network import MlpEnsemble, regress
from sim2real.grounding.results import Errors
from sim2real.grounding.verdict import Criteria
from sim2real.integrations.gym.logs import Transitions

CRITERIA = Criteria(
    error="field_error",
    remedy_for_no_improvement=(
        "Record for longer, name the fields that actions move in grounding.fields, or train without a "
        "grounding."
    ),
)

_TRAINING_STEPS = 3000


class Regression(Stored):
    """A network that works on standardised inputs and outputs."""

    network: MlpEnsemble
    inputs: np.ndarray
    outputs: np.ndarray
    """Each is (2, column): the means, and the standard deviations."""

    @classmethod
    def of(cls, x: np.ndarray, y: np.ndarray, generator: np.random.Generator) -> Self:
        """Fit (sample, output) `y` to (sample, input) `x`, by the mean absolute error."""
        inputs = _moments(x)
        outputs = _moments(y)
        network = regress(
            (x - inputs[0]) / inputs[1],
            (y - outputs[0]) / outputs[1],
            lambda output, target: abs(output - target),
            y.shape[1],
            _TRAINING_STEPS,
            generator,
        )
        return cls(network=network, inputs=inputs, outputs=outputs)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        scaled = self.network((x - self.inputs[0]) / self.inputs[1])[0]
        return self.outputs[0] + self.outputs[1] * scaled


class FieldsFit(Stored):
    """The forward model: how some fields of the observation change in one step."""

    fields: list[int]
    history_length: int = stored_as("ages")
    regression: Regression = stored_as("model")

    @classmethod
    def of(
        cls, steps: Transitions, fields: list[int], history_length: int, generator: np.random.Generator
    ) -> Self:
        x = _beside(steps.observation, steps.histories(history_length))
        regression = Regression.of(x, change_of(steps, fields), generator)
        return cls(fields=fields, history_length=history_length, regression=regression)

    def predict(self, observation: np.ndarray, history: np.ndarray) -> np.ndarray:
        """The (batch, field) change, from a (batch, age, action) history whose newest action is first."""
        return self.regression(_beside(observation, history))

    def replay(self, steps: Transitions) -> np.ndarray:
        """The (step, field) change that it predicts for each logged step."""
        return self.predict(steps.observation, steps.histories(self.history_length))


def field_errors(predicted: np.ndarray, real: np.ndarray) -> Errors:
    """The RMS error of (step, field) changes."""
    return {"field_error": float(np.sqrt(((predicted - real) ** 2).mean()))}


def fit_inverse(simulated: Transitions, fields: list[int], generator: np.random.Generator) -> Regression:
    """The inverse model: the simulator's action, from an observation and the change that it is to cause."""
    x = _beside(simulated.observation, change_of(simulated, fields))
    return Regression.of(x, simulated.action, generator)


class GroundedVecEnv(VecEnvWrapper):
    """Replaces each action by the one under which the simulator does what the target would."""

    saved = ("env", "history", "observation")

    def __init__(self, env: VecEnv, forward: FieldsFit, inverse: Regression) -> None:
        super().__init__(env)
        self._forward = forward
        self._inverse = inverse
        self.history = self.arrays.zeros(self.count, forward.history_length, len(self.spaces.low))
        self.observation = self.arrays.zeros(self.count, self.spaces.observation_size)

    def reset(self, seed: int) -> Array:
        self.history = self.arrays.zeros(*self.history.shape)
        self.observation = self.env.reset(seed)
        return self.observation

    def restart(self, mask: Array) -> Array:
        self.history = select(mask, 0, self.history)
        self.observation = self.env.restart(mask)
        return self.observation

    def step(self, action: Array) -> Transition:
        self.history = push(self.history, action)
        change = self._forward.predict(self.observation, self.history)
        corrected = self._inverse(_beside(self.observation, change))
        if self.idle is not None:
            self.history = select(self.idle, 0, self.history)
        result = self.env.step(corrected.clip(self.spaces.low, self.spaces.high))
        self.observation = result.observation
        return result


def change_of(steps: Transitions, fields: list[int]) -> np.ndarray:
    """The (step, field) change of the observation."""
    return (steps.next_observation - steps.observation)[:, fields]


def _moments(samples: np.ndarray) -> np.ndarray:
    return np.array([samples.mean(axis=0), samples.std(axis=0) + 1e-6])


def _beside(observation: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.hstack([observation, other.reshape(len(other), -1)], dtype=np.float32)
