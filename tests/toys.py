"""Environments that are small enough to learn in a second, and whose best policies are known."""

import gymnasium as gym
import numpy as np
from gymnasium.envs.classic_control import PendulumEnv
from gymnasium.spaces import Box, Dict, Discrete

import sim2real
from sim2real.config import Config

UNIT = Box(0, 1, (1,))


def toy(env, top=(), **train):
    """A config for one of these. `network__kind` stands for `train.network.kind`."""
    settings = {"steps": 4096, "epoch_steps": 256, "minibatch": 64, "discount": 0.5, "evaluations": 1}
    settings |= {"evaluation_episodes": 20, "learning_rate": 0.01, "network__hidden": [16]} | train
    dotted = {f"train.{key.replace('__', '.')}": value for key, value in settings.items()}
    return sim2real.load_config(Config(env=env, device="cpu"), dotted | dict(top))


class Throttle(gym.Env):
    """Ten steps, each paying the action x and costing x²: under a limit of 2.5, the best x is 0.5."""

    observation_space = action_space = UNIT

    def __init__(self, breaks_after=np.inf, six_values=False):
        self.steps_left, self.six_values = breaks_after, six_values

    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.steps_left -= 1
        reward, cost = float(action[0]) if self.steps_left >= 0 else np.nan, float(action[0] ** 2)
        if self.six_values:
            return np.zeros(1, np.float32), reward, cost, False, False, {}
        return np.zeros(1, np.float32), reward, False, False, {"cost": cost}


class Echo(gym.Env):
    """Shows one of two cues, and `delay` steps later pays 1 for acting it out, and ends."""

    def __init__(self, shown_as="box", discrete=True, delay=0):
        self.shown_as, self.delay = shown_as, delay
        self.action_space = Discrete(2, start=3) if discrete else Box(3, 4, (1,))
        picture = Box(0, 255, (5, 6, 2), np.uint8)
        self.observation_space = {
            "box": Box(0, 2, (1,)),
            "discrete": Discrete(3),
            "dict": Dict(age=Discrete(9), view=Dict(picture=picture)),
        }[shown_as]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.age = int(self.np_random.integers(2)), 0
        return self.show(self.cue), {}

    def step(self, action):
        assert action in self.action_space
        self.age += 1
        over = self.age > self.delay
        return self.show(2), over * (1 - abs(np.sum(action) - 3 - self.cue)), over, False, {}

    def show(self, cue):
        if self.shown_as != "dict":
            return np.float32([cue]) if self.shown_as == "box" else cue
        picture = np.zeros((5, 6, 2), np.uint8)
        picture[cue + 1, :, 1] = 255
        return {"age": self.age, "view": {"picture": picture}}


class Countdown(gym.Env):
    """Counts down from 2, 3 or 4 and ends at 0. Each step pays 1, and costs 0.5 more than the count."""

    observation_space, action_space = Box(0, 4, (1,)), UNIT

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.count = int(self.np_random.integers(2, 5))
        return np.float32([self.count]), {}

    def step(self, action):
        self.count -= 1
        return np.float32([self.count]), 1.0, self.count == 0, False, {"cost": self.count + 0.5}


class Restless(Throttle):
    """Takes no notice of seeds."""

    def step(self, action):
        return np.float32([np.random.default_rng().random()]), *super().step(action)[1:]


class Effort(gym.Wrapper):
    """Any environment, with a cost for the size of each action."""

    def step(self, action):
        *outcome, info = super().step(action)
        return *outcome, info | {"cost": float(np.square(action).sum())}


def countdowns(num_envs, mode, **_):
    return gym.vector.SyncVectorEnv([Countdown] * num_envs, autoreset_mode=gym.vector.AutoresetMode[mode])


gym.register("Throttle-v0", Throttle, max_episode_steps=10)
gym.register("Restless-v0", Restless, max_episode_steps=10)
gym.register("CostlyPendulum-v0", lambda: Effort(PendulumEnv()), max_episode_steps=200)
gym.register("Echo-v0", Echo)
gym.register("Countdowns-v0", vector_entry_point=countdowns)


def parallel_env():
    """Makes this module a PettingZoo environment."""
    return Relay()


class Relay:
    """Agent n plays n + 1 steps. Each pays 1 for the action n, and costs 1. It sees n + 1 ones."""

    possible_agents = ("first", "second", "third")

    def observation_space(self, agent):
        return Box(0, 2, (self._number(agent) + 1,))

    def action_space(self, agent):
        return Discrete(max(2, self._number(agent) + 1))

    def reset(self, seed=None, options=None):
        self.agents, self.age = list(self.possible_agents), 0
        return self._observe(), {agent: {} for agent in self.agents}

    def step(self, actions):
        assert list(actions) == self.agents
        assert all(action in self.action_space(agent) for agent, action in actions.items())
        self.age += 1
        observations, gone = self._observe(), {agent: self._number(agent) < self.age for agent in actions}
        rewards = {agent: float(action == self._number(agent)) for agent, action in actions.items()}
        self.agents = [agent for agent in self.agents if not gone[agent]]
        return observations, rewards, gone, dict.fromkeys(actions, False), {a: {"cost": 1} for a in actions}

    def close(self):
        pass

    def _number(self, agent):
        return self.possible_agents.index(agent)

    def _observe(self):
        return {agent: np.ones(self._number(agent) + 1, np.float32) for agent in self.agents}
