"""A team's rows, arranged for the way that it is controlled."""

from collections.abc import Mapping

from sim2real.control.team_settings import AgentSettings
from sim2real.core.arrays import Array
from sim2real.core.vec_env import Transition, VecEnv, VecEnvWrapper, episodes_over


def controlled(env: VecEnv, settings: AgentSettings) -> VecEnv:
    if env.spaces.team == 1:
        return env
    return CentralizedTeam(env) if settings.control == "centralized" else Team(env, settings)


class Team(VecEnvWrapper):
    """A team with a row for each agent."""

    def __init__(self, env: VecEnv, settings: AgentSettings) -> None:
        super().__init__(env)
        self._shares_reward = settings.reward == "team"
        if settings.control == "concurrent":
            self.spaces = env.spaces.model_copy(update={"policies": env.spaces.team})

    def step(self, action: Array) -> Transition:
        idle = self.idle
        step = self.env.step(action)
        if not self._shares_reward:
            return step
        playing = self.arrays.xp.ones_like(step.reward) if idle is None else self.arrays.asarray(~idle)
        playing = playing.reshape(-1, self.spaces.team)
        reward = step.reward.reshape(-1, self.spaces.team)
        mean = reward.sum(axis=1) / playing.sum(axis=1).clip(min=1)
        return step._replace(reward=(mean[:, None] * playing).reshape(-1))


class CentralizedTeam(VecEnvWrapper):
    """A team with one row, in which its agents are side by side. Reward and cost are their means."""

    def __init__(self, env: VecEnv) -> None:
        super().__init__(env)
        own = env.spaces
        team = env.spaces.team
        self.count = env.count // team
        self._team = team
        starts = [agent * own.observation_size + at for agent in range(team) for at in own.picture_starts]
        joint = {
            "observation_size": team * own.observation_size,
            "truth_size": team * own.truth_size,
            "low": team * own.low,
            "high": team * own.high,
        }
        self.spaces = own.model_copy(update=joint | {"picture_starts": tuple(starts), "team": 1})

    @property
    def idle(self) -> None:
        return None

    def reset(self, seed: int) -> Array:
        return self._joined(self.env.reset(seed))

    def restart(self, mask: Array) -> Array:
        return self._joined(self.env.restart(mask[self.arrays.arange(self.env.count) // self._team]))

    def step(self, action: Array) -> Transition:
        step = self.env.step(action.reshape(self.env.count, -1))
        over = episodes_over(self.env, step)
        cut = self._joined(step.truncated & ~step.terminated).any(axis=1)
        reward, cost, smooth_cost = (self._joined(part).mean(axis=1) for part in step[1:4])
        return Transition(self._joined(step.observation), reward, cost, smooth_cost, over & ~cut, over & cut)

    def named_costs(self) -> dict[str, Array]:
        return self._means(self.env.named_costs())

    def terms(self) -> dict[str, Array]:
        return self._means(self.env.terms())

    def privileged_observation(self) -> Array | None:
        privileged = self.env.privileged_observation()
        return None if privileged is None else self._joined(privileged)

    def _means(self, named: Mapping[str, Array]) -> dict[str, Array]:
        return {name: self._joined(self.arrays.asarray(each)).mean(axis=1) for name, each in named.items()}

    def _joined(self, values: Array) -> Array:
        return values.reshape(self.count, -1)


class OneAgentsScore(VecEnvWrapper):
    """One team, every row of which is scored as the row of `agent` is."""

    def __init__(self, env: VecEnv, agent: int) -> None:
        super().__init__(env)
        self._rows = [agent] * env.count

    def step(self, action: Array) -> Transition:
        step = self.env.step(action)
        return step._replace(reward=step.reward[self._rows], cost=step.cost[self._rows])
