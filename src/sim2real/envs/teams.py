"""A team's rows, arranged for the way that it is controlled."""

from sim2real.core.arrays import Array
from sim2real.core.batch import Batch, Transition, Wrapper, episodes_over
from sim2real.envs.settings import AgentSettings


def controlled(batch: Batch, settings: AgentSettings) -> Batch:
    if batch.spaces.team == 1:
        return batch
    return Joint(batch) if settings.control == "centralized" else Team(batch, settings)


class Team(Wrapper):
    """A row for each agent."""

    def __init__(self, batch: Batch, settings: AgentSettings) -> None:
        super().__init__(batch)
        self._shares_reward = settings.reward == "team"
        if settings.control == "concurrent":
            self.spaces = batch.spaces.model_copy(update={"policies": batch.spaces.team})

    def step(self, action: Array) -> Transition:
        idle, step = self.idle, self.batch.step(action)
        if not self._shares_reward:
            return step
        playing = self.arrays.xp.ones_like(step.reward) if idle is None else self.arrays.asarray(~idle)
        playing, reward = playing.reshape(-1, self.spaces.team), step.reward.reshape(-1, self.spaces.team)
        mean = reward.sum(axis=1) / playing.sum(axis=1).clip(min=1)
        return step._replace(reward=(mean[:, None] * playing).reshape(-1))


class Joint(Wrapper):
    """A row for each team, with its agents side by side. Reward and cost are their means."""

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        own, team = batch.spaces, batch.spaces.team
        self.count, self._team = batch.count // team, team
        starts = [seat * own.observation_size + at for seat in range(team) for at in own.picture_starts]
        joint = {
            "observation_size": team * own.observation_size,
            "low": team * own.low,
            "high": team * own.high,
        }
        self.spaces = own.model_copy(update=joint | {"picture_starts": tuple(starts), "team": 1})

    @property
    def idle(self) -> None:
        return None

    def reset(self, seed: int) -> Array:
        return self._joined(self.batch.reset(seed))

    def restart(self, mask: Array) -> Array:
        return self._joined(self.batch.restart(mask[self.arrays.arange(self.batch.count) // self._team]))

    def step(self, action: Array) -> Transition:
        step = self.batch.step(action.reshape(self.batch.count, -1))
        over = episodes_over(self.batch, step)
        cut = self._joined(step.truncated & ~step.terminated).any(axis=1)
        reward, cost, smooth_cost = (self._joined(part).mean(axis=1) for part in step[1:4])
        return Transition(self._joined(step.observation), reward, cost, smooth_cost, over & ~cut, over & cut)

    def _joined(self, values: Array) -> Array:
        return values.reshape(self.count, -1)


class OneAgentsScore(Wrapper):
    """One team, every row of which is scored as the agent in `seat` is."""

    def __init__(self, batch: Batch, seat: int) -> None:
        super().__init__(batch)
        self._rows = [seat] * batch.count

    def step(self, action: Array) -> Transition:
        step = self.batch.step(action)
        return step._replace(reward=step.reward[self._rows], cost=step.cost[self._rows])
