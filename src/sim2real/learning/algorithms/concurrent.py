"""A policy for each agent of a team, each with a learner of its own."""

from statistics import fmean

from torch import nn

from sim2real.core.arrays import Array, Arrays, DeviceArrays, namespace
from sim2real.core.state import Checkpoint
from sim2real.learning.algorithms.base import Algorithm, SinglePolicy, TrainingStatus
from sim2real.learning.networks.policy import Actor, PolicyStep
from sim2real.learning.rollout import Rollout
from sim2real.learning.stats import Stats


class Concurrent(Algorithm):
    def __init__(self, members: list[SinglePolicy]) -> None:
        self._members = members
        self.memory_size = members[0].memory_size
        self.is_capturable = members[0].is_capturable
        self.policy = nn.ModuleList(member.policy for member in members)

    def actor(self, arrays: Arrays) -> Actor:
        return _in_turn([member.actor(arrays) for member in self._members])

    def explorer(
        self, arrays: Arrays, shape: tuple[int, int], progress: float, random: DeviceArrays
    ) -> Actor:
        own = shape[0], shape[1] // len(self._members)
        return _in_turn([member.explorer(arrays, own, progress, random) for member in self._members])

    def update(self, experience: Rollout, status: TrainingStatus, random: DeviceArrays) -> Stats:
        """Update each member on its own agent's rows, and give the mean of their statistics."""
        reports = []
        for agent, member in enumerate(self._members):
            own = _rows_of(agent, len(self._members), experience)
            took_part = own.idle is None or not own.idle.all()
            if took_part:
                reports.append(member.update(own, status, random))
        stats: Stats = {}
        for name in reports[0]:
            values = [report[name] for report in reports]
            measured = [value for value in values if value is not None]
            stats[name] = fmean(measured) if measured else None
        return stats

    def checkpoint(self) -> Checkpoint:
        return {"members": [member.checkpoint() for member in self._members]}

    def restore(self, checkpoint: Checkpoint) -> None:
        for member, saved in zip(self._members, checkpoint["members"], strict=True):
            member.restore(saved)

    def warm_start(self, checkpoint: Checkpoint) -> None:
        for member, saved in zip(self._members, checkpoint["members"], strict=True):
            member.warm_start(saved)


def _rows_of(agent: int, team: int, rollout: Rollout) -> Rollout:
    return rollout.map(lambda part: part[:, agent::team].contiguous())


def _in_turn(actors: list[Actor]) -> Actor:
    """One actor for a team, whose agents lie in consecutive rows."""
    team = len(actors)

    def act(observation: Array, memory: Array) -> PolicyStep:
        xp = namespace(observation)
        steps = [actor(observation[agent::team], memory[agent::team]) for agent, actor in enumerate(actors)]
        fields = []
        for by_agent in zip(*steps, strict=True):
            stacked = xp.stack(by_agent, axis=1)  # (episode, agent, column)
            fields.append(stacked.reshape(observation.shape[0], stacked.shape[2]))
        return PolicyStep(*fields)

    return act
