"""Whether the program that ran a policy fed it, and read it, as its layout says.

The policy is played on the logged readings, and its targets are set beside the logged ones. A log does not
have the twist, the trunk's velocity or a clock's phase, so those take whatever values suit best.
"""

from collections.abc import Iterator

import numpy as np

from sim2real.core.playing import Player
from sim2real.grounding.findings import Finding, finding
from sim2real.jointed.diagnosis import suspects
from sim2real.jointed.diagnosis.episode import Episode
from sim2real.jointed.diagnosis.suspects import INNOCENT, Suspect
from sim2real.jointed.layouts.adapter import Adapter, Senses
from sim2real.jointed.layouts.layout import Layout
from sim2real.jointed.layouts.mistakes import rescaled, variants
from sim2real.jointed.legged.rig import LeggedRig
from sim2real.logs.recording import Recording

_SCREENED = 40  # steps
_TRIED = 150  # steps
_FINALISTS = 6
_BLOCK = 5  # steps over which a twist is taken to be steady
_UNKNOWN = {"twist": (np.s_[:3], 1.0), "base_velocity": (np.s_[3:6], 0.5), "clock": (np.s_[6:], 0.2)}
"""Each one's columns, and its usual size."""
_DIFFERENCE_STEP = 0.1  # of that size
_NOISE = 0.02  # rad, of a target
_FLOOR = 0.002  # rad
_CLEARLY = 0.65  # of the error as the layout is
_UNEXPLAINED = 0.3  # of the targets' own spread


def findings(
    episode: Episode, rig: LeggedRig, layout: Layout, player: Player, has_memory: bool
) -> tuple[list[Finding], list[str]]:
    """The mistake that best explains the logged commands, if any; and sentences on what is left untested."""
    replay = PolicyReplay(episode, rig, layout, player, has_memory)
    before = replay.error(INNOCENT)
    after = before
    found = []
    if before > 3 * _FLOOR:
        everyone = list(_suspects(rig, layout))
        finalists = suspects.likeliest(everyone, replay.screen(everyone), replay.screen, _FINALISTS)
        errors = [replay.error(each) for each in finalists]
        best = finalists[np.argmin(errors)]
        # A log may stamp its readings as the next step begins, which would pass for one step's delay.
        is_slight = best.staleness == 1 and episode.is_sound
        is_explained = min(errors) < max(_UNEXPLAINED * replay.spread, _CLEARLY**2 * before)
        if min(errors) < _CLEARLY * before and is_explained and not is_slight:
            sentence = (
                f"The program that ran the policy did so with {best.words}. That gives its commands to "
                f"within {1000 * min(errors):.0f} mrad, and the policy's own layout to {1000 * before:.0f}. "
                "Undo it there."
            )
            found.append(finding(best.kind, sentence, *best.joints))
        after = min(before, *errors)
    if after < _UNEXPLAINED * replay.spread:
        return found, []
    return found, [
        f"The logged commands are {1000 * after:.0f} mrad from what the policy gives for the logged "
        "readings, and no one usual mistake accounts for that. See that this is the policy that ran, that "
        "the log has each of its steps, and that nothing filters its readings or its targets."
    ]


def _suspects(rig: LeggedRig, layout: Layout) -> Iterator[Suspect]:
    for each in variants(layout, rig):
        if not each.words.startswith(tuple(_UNKNOWN)):  # whose scales no log shows
            yield Suspect(each.kind, each.words, each.joints, layout=each.layout)
    for factor in (0.75, 1.4):
        yield _rescaled(layout, factor)
    yield from suspects.of_joints(rig, layout.joints, ("", "readings", "commands"))
    yield from suspects.of_mounts()
    yield from suspects.of_imu_parts()
    for steps in (1, 2, 3, 4, 6):
        yield Suspect("delay", f"readings that are {1000 * steps * rig.period:.0f} ms old", staleness=steps)


def _rescaled(layout: Layout, factor: float) -> Suspect:
    variant = rescaled(layout, factor)
    return Suspect(
        "action",
        variant.words,
        layout=variant.layout,
        resized=lambda size: _rescaled(layout, factor * size**0.3),
    )


class PolicyReplay:
    """Plays a policy on a log's readings under any suspect, and compares its targets with the logged ones."""

    def __init__(
        self, episode: Episode, rig: LeggedRig, layout: Layout, player: Player, has_memory: bool
    ) -> None:
        self._run = episode.run
        self._rig = rig
        self._adapter = Adapter(layout, rig)
        self._player = player
        self._has_memory = has_memory
        self._steps = episode.steps
        self._commands = np.searchsorted(self._run.commands.times, self._steps)
        self._speeds = (
            ["velocities", "backward"] if "velocities" in self._run.states else ["backward", "central"]
        )
        """Where the runner may have had the joints' speeds from."""
        self.spread = float(
            self._run.commands.values[self._commands][:, self._adapter.joints].std(axis=0).mean()
        )
        """Of the logged targets (rad)."""

    def screen(self, some: list[Suspect]) -> np.ndarray:
        """Each one's `error`, roughly."""
        return np.array([self._error(each, self._speeds[0], _SCREENED, 2) for each in some])

    def error(self, suspect: Suspect) -> float:
        """How far the targets are from the logged ones, as a geometric mean over the steps (rad)."""
        return min(self._error(suspect, speeds, _TRIED, 4) for speeds in self._speeds)

    def _error(self, suspect: Suspect, speeds: str, most: int, iterations: int) -> float:
        adapter = Adapter(suspect.layout, self._rig) if suspect.layout else self._adapter
        run = suspect.applied(self._run)
        steps = self._busiest(most)
        senses = self._senses(run, adapter, steps, speeds, suspect.staleness)
        logged = run.commands.values[self._commands[steps]][:, adapter.joints]
        limits = self._rig.command_limits[:, adapter.joints]
        sizes = np.zeros(7)
        for name, (columns, size) in _UNKNOWN.items():
            if adapter.layout.find(name):
                sizes[columns] = size
        (free,) = sizes.nonzero()
        perturbations = np.vstack([np.zeros(7), _DIFFERENCE_STEP * np.diag(sizes)[free]])
        unknowns = np.zeros((len(steps), 7))
        for _ in range(iterations if len(free) else 0):
            targets = self._targets(adapter, senses, unknowns + perturbations[:, None])
            jacobians = np.moveaxis(targets[1:] - targets[0], 0, -1) / _DIFFERENCE_STEP
            misses = np.where(_is_clipped(logged, targets[0], limits), 0, logged - targets[0])
            is_steady = (free < 3) | (free > 5)
            unknowns[:, free] += sizes[free] * _best_change(
                jacobians, misses, unknowns[:, free] / sizes[free], is_steady
            )
        (targets,) = self._targets(adapter, senses, unknowns[None])
        misses = np.where(_is_clipped(logged, targets, limits), 0, logged - targets)
        return float(np.exp(np.log(np.sqrt((misses**2).mean(axis=1)) + _FLOOR).mean()))

    def _busiest(self, most: int) -> np.ndarray:
        """Up to so many steps on end, in whole blocks. A memory must be played from its start."""
        count = min(most, len(self._steps))
        count = count - count % _BLOCK if count > _BLOCK else count
        moves = abs(np.diff(self._run.commands.values[self._commands], axis=0, prepend=0)).sum(axis=1)
        moves[0] = 0
        first = 0 if self._has_memory else np.convolve(np.sqrt(moves), np.ones(count), "valid").argmax()
        return first + np.arange(count)

    def _senses(
        self, run: Recording, adapter: Adapter, steps: np.ndarray, speeds: str, staleness: int
    ) -> Senses:
        times = self._steps[(steps - staleness).clip(min=0)]
        period = float(np.median(np.diff(self._steps)))

        def latest(name: str, at: np.ndarray = times) -> np.ndarray:
            stream = run.states[name]
            return stream.values[(np.searchsorted(stream.times, at + period / 8) - 1).clip(min=0)]

        if speeds == "velocities":
            velocities = latest(speeds)
        else:
            ahead = period if speeds == "central" else 0.0
            moves = latest("joints", times + ahead) - latest("joints", times - period)
            velocities = moves / (period + ahead)
        last_actions = adapter.actions(run.commands.values[self._commands[(steps - 1).clip(min=0)]])
        last_actions[steps == 0] = 0
        imu = latest("imu")
        nothing = np.zeros((len(steps), 3))
        return Senses(
            positions=latest("joints"),
            velocities=velocities,
            orientation=imu[:, :4],
            angular_velocity=imu[:, 4:],
            base_velocity=nothing,
            twist=nothing,
            last_action=last_actions,
            seconds=steps * self._rig.period,
        )

    def _targets(self, adapter: Adapter, senses: Senses, unknowns: np.ndarray) -> np.ndarray:
        """(guess, step, joint), for (guess, step, 7) unknowns."""
        guesses, steps, _ = unknowns.shape
        rows = unknowns.reshape(-1, 7)
        senses = Senses(*(np.concatenate([each] * guesses) for each in senses))
        senses = senses._replace(
            twist=rows[:, :3], base_velocity=rows[:, 3:6], seconds=senses.seconds + rows[:, 6]
        )
        frames = adapter.frame(senses).reshape(guesses, steps, -1)
        observations = np.array([adapter.observations_along(each) for each in frames])
        self._player.reset(np.ones(guesses, bool))
        if self._has_memory:
            actions = np.stack([self._player.act(observations[:, step]) for step in range(steps)], axis=1)
        else:
            actions = self._player.act(observations.reshape(len(rows), -1))
        return np.nan_to_num(adapter.targets(actions.reshape(guesses, steps, -1)))


def _is_clipped(logged: np.ndarray, targets: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """A runner may keep its targets within the joints' limits."""
    return abs(logged - targets.clip(*limits)) < 1e-4


def _best_change(
    jacobians: np.ndarray, misses: np.ndarray, now: np.ndarray, is_steady: np.ndarray
) -> np.ndarray:
    """A Gauss-Newton step for (step, unknown) values in their usual sizes.

    `jacobians` are (step, joint, unknown). The unknowns that are steady change alike through each block.
    """
    length = min(_BLOCK, len(now))
    count = len(is_steady)
    spreading = [np.ones((length, 1)) if each else np.eye(length) for each in is_steady]
    basis = np.hstack([np.kron(each, np.eye(count)[:, [number]]) for number, each in enumerate(spreading)])
    jacobian = np.einsum(
        "bsju,sun->bsjn",
        jacobians.reshape(-1, length, *jacobians.shape[1:]),
        basis.reshape(length, count, -1),
    )
    jacobian = jacobian.reshape(len(jacobian), -1, basis.shape[1]) / _NOISE
    across = jacobian.transpose(0, 2, 1)
    gradient = (
        across @ misses.reshape(len(jacobian), -1, 1) / _NOISE
        - (now.reshape(len(jacobian), -1) @ basis)[..., None]
    )
    change = np.linalg.solve(across @ jacobian + basis.T @ basis, gradient)
    return (basis @ change).reshape(now.shape)
