"""Traces of stored policies: what each saw and did at every step, and what its robot was told.

A trace is a dict of arrays, whose first axis is the step and whose second is the robot.

| key | holds |
|---|---|
| `state.*`, `sensed.*` | The robot as it truly was, and as its sensors showed it |
| `task.*` | What the task had drawn or remembered, such as its goal |
| `observation`, `action` | What the policy was given, and what it answered |
| `applied` | That action with a sweep added, since these policies are too young to move a robot far |
| `command`, `reward`, `cost` | What the robot was then told, and the score of that step |

The first four have one more row than the rest, for the state that the last step led to.
"""

from collections import defaultdict
from contextlib import closing

import numpy as np

import sim2real
from sim2real.core.robot import RobotWrapper
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.pipeline.policies import open_trained

STEPS = 120


class Tap(RobotWrapper):
    """Notes its commands. With a `tape`, it passes through that trace's states, whatever it is told."""

    def __init__(self, robot, tape):
        super().__init__(robot)
        self.tape = tape
        self.commands = []

    def reset(self, mask, placement):
        return self._taped("state") if self.tape else super().reset(mask, placement)

    def step(self, command):
        self.commands.append(np.array(command))
        return self._taped("state") if self.tape else super().step(command)

    def sensed(self, state):
        return self._taped("sensed") if self.tape else super().sensed(state)

    def _taped(self, stream):
        kind = type(self.blank_state())
        return kind(*(self.tape[f"{stream}.{field}"][len(self.commands)] for field in kind._fields))


def trace_of(training, tape=None):
    """On the training's own simulator; or with a `tape`, on that trace's states and applied actions."""
    trained = open_trained(training, None)
    config = sim2real.load_config(trained.config, {"sim.workers": 0})
    embodiment = embodiment_of(config)
    player = trained.policy.player
    rows = defaultdict(list)
    with closing(embodiment.sim_env(embodiment.simulation.backend, 1, trained.grounding)) as env:
        env.robot = tap = Tap(env.robot, tape)
        observation = env.reset(0)
        player.reset(np.ones(env.count, bool))
        for step in range(STEPS + 1):
            action = player.act(observation)
            _note(rows, "", {"state": env.state._asdict(), "sensed": tap.sensed(env.state)._asdict()})
            _note(rows, "", {"task": env.task.checkpoint(), "observation": observation, "action": action})
            if step == STEPS:
                break
            sweep = 0.9 * np.sin(step / 7 + np.arange(action.size).reshape(action.shape))
            applied = tape["applied"][step] if tape else np.float32(action + sweep)
            observation, reward, cost, *_ = env.step(applied)
            _note(rows, "", {"applied": applied, "command": tap.commands[-1], "reward": reward, "cost": cost})
    return {key: np.array(values) for key, values in rows.items()}


def _note(rows, prefix, tree):
    """Add a row for each array in a tree of dicts, which leaves out the random generators."""
    for name, value in tree.items():
        if isinstance(value, dict):
            _note(rows, f"{prefix}{name}.", value)
        elif isinstance(value, np.ndarray):
            rows[prefix + name].append(value.copy())
