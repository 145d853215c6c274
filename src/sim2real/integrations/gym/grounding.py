"""Grounding for any environment with continuous actions, over chosen fields of its observation.

With no robot to give it structure, the forward model is a network. It predicts the fields' change
from the observation and a history of actions, and the inverse model finds the action for that change.
"""

import numpy as np
from typing_extensions import Self

from sim2real.core.arrays import Array, push, select
from sim2real.core.stored import Stored, stored_as
from sim2real.core.vec_env import Transition, VecEnv, VecEnvWrapper
from sim2real.grounding.network import MlpEnsemble, regress
from sim2real.grounding.results import Errors, in_words
from sim2real.integrations.gym.logs import Transitions

_NO_BETTER = 0.95  # of the error without grounding


class Regression(Stored):
    """A network, between the mean and spread of its inputs and of its outputs."""

    network: MlpEnsemble
    inputs: np.ndarray
    outputs: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray, y: np.ndarray, generator: np.random.Generator) -> Self:
        inputs, outputs = (np.array([part.mean(axis=0), part.std(axis=0) + 1e-6]) for part in (x, y))
        x, y = (x - inputs[0]) / inputs[1], (y - outputs[0]) / outputs[1]
        network = regress(x, y, lambda output, target: abs(output - target), y.shape[1], 3000, generator)
        return cls(network=network, inputs=inputs, outputs=outputs)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        scaled = self.network((x - self.inputs[0]) / self.inputs[1])[0]
        return self.outputs[0] + self.outputs[1] * scaled


class FieldsFit(Stored):
    fields: list[int]
    history_length: int = stored_as("ages")
    regression: Regression = stored_as("model")

    @classmethod
    def of(
        cls, steps: Transitions, fields: list[int], history_length: int, generator: np.random.Generator
    ) -> Self:
        x = _beside(steps.observation, steps.histories(history_length))
        regression = Regression.of(x, _change(steps, fields), generator)
        return cls(fields=fields, history_length=history_length, regression=regression)

    def predict(self, observation: np.ndarray, history: np.ndarray) -> np.ndarray:
        return self.regression(_beside(observation, history))

    def errors(self, steps: Transitions) -> Errors:
        """The RMS error in the fields, one step ahead."""
        predicted = self.predict(steps.observation, steps.histories(self.history_length))
        miss = predicted - _change(steps, self.fields)
        return {"field_error": float(np.sqrt((miss**2).mean()))}


def fit_inverse(simulated: Transitions, fields: list[int], generator: np.random.Generator) -> Regression:
    return Regression.of(
        _beside(simulated.observation, _change(simulated, fields)), simulated.action, generator
    )


def doubts(ungrounded: Errors, grounded: Errors) -> list[str]:
    """From the errors on held-out steps."""
    if grounded["field_error"] < _NO_BETTER * ungrounded["field_error"]:
        return []
    return [
        f"The grounding is no better than none: on held-out steps it has a {in_words(grounded)}, against a "
        f"{in_words(ungrounded)} without it. Record for longer, name the fields that actions move in "
        "grounding.fields, or train without a grounding."
    ]


class GroundedVecEnv(VecEnvWrapper):
    saved = ("env", "history", "observation")

    def __init__(self, env: VecEnv, forward: FieldsFit, inverse: Regression) -> None:
        super().__init__(env)
        self._forward, self._inverse = forward, inverse
        self.history = self.arrays.zeros(self.count, forward.history_length, len(self.spaces.low))
        self.observation = self.arrays.zeros(self.count, self.spaces.observation_size)

    def reset(self, seed: int) -> Array:
        self.history, self.observation = 0 * self.history, self.env.reset(seed)
        return self.observation

    def restart(self, mask: Array) -> Array:
        self.history, self.observation = select(mask, 0, self.history), self.env.restart(mask)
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


def _change(steps: Transitions, fields: list[int]) -> np.ndarray:
    return (steps.next_observation - steps.observation)[:, fields]


def _beside(observation: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.hstack([observation, other.reshape(len(other), -1)], dtype=np.float32)
