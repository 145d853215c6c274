"""Terms and tasks as a user would write them."""

from typing import ClassVar

import numpy as np

import sim2real


def speed(task, before, after):
    return after.velocity[:, 0]


def too_fast(task, before, after):
    return abs(after.velocity[:, 0]) > 0.5


def goal_x(task, before, after):
    return task.goal[:, 0]


def heading(task, state):
    return state.pose[:, 2]


def place(task, state):
    return state.pose[:, :2].astype(np.float64)


def one_number(task, before, after):
    return 1.0


def broken(task, before, after):
    return after.speed


class OwnScore(sim2real.Task):
    """Its `features` are the class's, and its `count` is its own."""

    features: ClassVar = {"velocity": 3, "one": 1}

    def begin(self, mask, state):
        self.count = "of something else"

    def observe(self, state):
        return [np.column_stack([state.velocity, np.ones(len(state.pose))])]

    def score(self, before, after):
        ones = np.ones(len(after.pose), np.float32)
        return sim2real.Outcome(ones, 0.25 * ones, 0 * ones, ones < 0)


def with_a_bonus(kind):
    class WithABonus(kind):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.reward_terms["bonus"] = sim2real.Reward(self.bonus_reward, weight=0.5)
            self.cost_terms["always"] = sim2real.Cost(self.bonus_reward, weight=0)
            one = sim2real.Observation(lambda state: self.arrays.zeros(self.count, 1) + 1, width=1)
            self.set_observations(self.observation_terms | {"one": one})

        def bonus_reward(self, before, after):
            return np.ones(self.count)

    return WithABonus


Goal, Fleet, Drive, Navigate, Reach, SwingUp, Walk = (
    with_a_bonus(getattr(sim2real, f"{name}Task"))
    for name in ("Goal", "Fleet", "Drive", "Navigate", "Reach", "SwingUp", "Walk")
)
