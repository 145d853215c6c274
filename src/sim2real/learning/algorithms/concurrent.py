"""A policy for each agent of a team, each with a learner of its own."""

from statistics import fmean

from torch import nn

from sim2real.core.arrays import Array, Arrays, DeviceArrays, namespace
from sim2real.core.state import Checkpoint
from sim2real.learning.algorithms.base import Algorithm, Learning, Standing
from sim2real.learning.figures import Figures
from sim2real.learning.networks.policy import Actor, Choice
from sim2real.learning.rollout import Rollout


class Concurrent(Learning):
    def __init__(self, members: list[Algorithm]) -> None:
        self._members, self.memory_size = members, members[0].memory_size
        self.policy = nn.ModuleList(member.policy for member in members)

    def actor(self, arrays: Arrays) -> Actor:
        return _in_turn([member.actor(arrays) for member in self._members])

    def explorer(
        self, arrays: Arrays, shape: tuple[int, int], progress: float, random: DeviceArrays
    ) -> Actor:
        own = shape[0], shape[1] // len(self._members)
        return _in_turn([member.explorer(arrays, own, progress, random) for member in self._members])

    def update(self, experience: Rollout, standing: Standing, random: DeviceArrays) -> Figures:
        """Gives the mean of the members' figures."""
        reports = []
        for seat, member in enumerate(self._members):
            own = experience.map(lambda part, seat=seat: part[:, seat :: len(self._members)].contiguous())  # type: ignore[misc]
            if own.idle is None or not own.idle.all():
                reports.append(member.update(own, standing, random))
        measured = {name: [x for report in reports if (x := report[name]) is not None] for name in reports[0]}
        return {name: fmean(values) if values else None for name, values in measured.items()}

    def checkpoint(self) -> Checkpoint:
        return {"members": [member.checkpoint() for member in self._members]}

    def restore(self, checkpoint: Checkpoint) -> None:
        for member, saved in zip(self._members, checkpoint["members"], strict=True):
            member.restore(saved)

    def inherit(self, checkpoint: Checkpoint) -> None:
        for member, saved in zip(self._members, checkpoint["members"], strict=True):
            member.inherit(saved)


def _in_turn(actors: list[Actor]) -> Actor:
    def act(observation: Array, memory: Array) -> Choice:
        xp, team = namespace(observation), len(actors)
        choices = [actor(observation[seat::team], memory[seat::team]) for seat, actor in enumerate(actors)]
        parts = (xp.stack(part, axis=1) for part in zip(*choices, strict=True))
        return Choice(*(part.reshape(observation.shape[0], part.shape[2]) for part in parts))

    return act
