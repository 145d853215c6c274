"""A policy, played on many simulated robots at once that each differ in one way."""

import logging
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from sim2real.control.actions import Action
from sim2real.control.guarded import GuardedBatch
from sim2real.control.task_env import TaskEnv
from sim2real.core.arrays import Array, Arrays, take
from sim2real.core.playing import Player, tally
from sim2real.core.robot import BaseRig
from sim2real.embodiments.jointed.simulation import LeggedSimulation
from sim2real.grounding.findings import Finding, finding
from sim2real.grounding.grounding import Grounding
from sim2real.jointed.layouts.layout import Layout
from sim2real.jointed.layouts.mistakes import variants
from sim2real.jointed.legged.rig import ORIENTATION, LegState
from sim2real.jointed.model.dynamics import GRAVITY
from sim2real.jointed.parameters import STRENGTHS, Values, stacked
from sim2real.jointed.state import JointStart, JointState
from sim2real.jointed.tremor import TREMBLING
from sim2real.tasks.joint_actions import Target
from sim2real.tasks.layout_walk import LayoutTarget, LayoutWalkTask

log = logging.getLogger(__name__)

_TWISTS = np.array([[0.6, 0, 0], [0, 0, 0], [-0.5, 0.4, 0], [0.3, -0.4, 0.7], [0.9, 0, -0.4], [0, 0.8, -0.8]])
"""Shares of the most that the policy is asked for."""
_SCREENING = 1.5  # seconds; a wrong layout mostly falls within it
_TRYING = 5.0  # seconds
_FINALISTS = 8
_SHAKING = 1.3 * TREMBLING  # a model seldom has its rotors, which calm a real robot
_POOR_TRACKING = 0.85  # of the error of standing still
_DELAYS = (0.01, 0.02, 0.03, 0.04, 0.06, 0.08, 0.12)  # seconds
_LOADS = (0.1, 0.2, 0.35, 0.5, 0.75, 1.0)  # of the robot's mass
_WEAKNESSES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.65)


class Outcomes(NamedTuple):
    """How the robots of a trial did, with a number for each case."""

    falls: np.ndarray
    """The share of its robots."""
    lasted: np.ndarray
    """Their mean time upright (s)."""
    tremor: np.ndarray
    tracking: np.ndarray
    """Its error of speed, over that of standing still."""

    @property
    def is_steady(self) -> np.ndarray:
        return (self.falls == 0) & (self.tremor <= _SHAKING)

    @property
    def is_sound(self) -> np.ndarray:
        return self.is_steady & (self.tracking < _POOR_TRACKING)

    def fault(self, case: int) -> str:
        if self.falls[case]:
            return f"falls, after {self.lasted[case]:.1f} s on average"
        return "shakes" if self.tremor[case] > _SHAKING else "does not go where it is told"


def layout_findings(
    simulation: LeggedSimulation, player: Player, grounding: Grounding | None
) -> list[Finding]:
    """No finding if the policy walks, on the model or on the grounded robot. Otherwise, what mends it."""
    layout = simulation.config.task.layout
    assert layout
    for each in [None, grounding] if grounding else [None]:
        tried = _play(simulation, player, each, [layout], len(_TWISTS), _TRYING)
        if tried.is_sound[0]:
            return []
    failure = f"In the simulator, the policy {tried.fault(0)}."
    is_harmless = bool(tried.is_steady[0])
    refusal = [] if is_harmless else [finding("fails_in_simulation", failure)]
    log.info("%s Trying the usual mistakes in its layout", failure)
    others = variants(layout, simulation.rig)
    screened = _play(simulation, player, grounding, [each.layout for each in others], 1, _SCREENING)
    ranks = np.lexsort((screened.tracking + screened.tremor / TREMBLING, -screened.lasted))
    finalists = [others[rank] for rank in ranks[:_FINALISTS]]
    final = _play(simulation, player, grounding, [each.layout for each in finalists], 4, _TRYING)
    if not final.is_sound.any():
        sentence = (
            f"{failure} None of {len(others)} usual mistakes in a layout mends that. Check its stance, gains "
            "and rate, and that robot.model is the robot that it was trained for."
        )
        return [finding("cannot_follow" if is_harmless else "fails_in_simulation", sentence)]
    best = finalists[np.where(final.is_sound, final.tracking, np.inf).argmin()]
    sentence = f"{failure} It walks with {best.words}. Mend its layout so, and import it again."
    return [finding(best.kind, sentence, *best.joints), *refusal]


def margins(simulation: LeggedSimulation, player: Player, grounding: Grounding) -> dict[str, float]:
    """How much more `delay` (s), `load` (kg) or `weakness` (a share of its torque) the policy bears.

    Each is the most of those tried up to which no robot falls or shakes.
    """
    values = simulation.grounder.estimate(grounding)
    mass = simulation.rig.weight / GRAVITY
    levels = {"delay": _DELAYS, "load": tuple(share * mass for share in _LOADS), "weakness": _WEAKNESSES}
    sets = [values | {"delay": values["delay"] + more} for more in levels["delay"]]
    sets += [values | {"trunk_payload": values["trunk_payload"] + more} for more in levels["load"]]
    for loss in levels["weakness"]:
        sets.append(values | {name: (1 - loss) * values[name] for name in STRENGTHS})
    layout = simulation.config.task.layout
    assert layout
    played = _play(simulation, player, grounding, [layout], len(_TWISTS), _TRYING, sets)
    bears = iter((played.falls == 0) & (played.tremor <= TREMBLING))
    found = {}
    for name, tried in levels.items():
        borne = int(np.cumprod([next(bears) for _ in tried]).sum())
        found[name] = float([0, *tried][borne])
    return found


def _play(
    simulation: LeggedSimulation,
    player: Player,
    grounding: Grounding | None,
    layouts: Sequence[Layout],
    robots: int,
    seconds: float,
    sets: list[Values] | None = None,
) -> Outcomes:
    """Play each of the `layouts`, or each of the `sets`, on so many `robots` behind the guard."""
    sets = sets or [simulation.grounder.estimate(grounding)] * len(layouts)
    count = robots * len(sets)
    rig = simulation.rig
    settings = simulation.config.task.model_copy(update={"steps": round(seconds / rig.period)})
    task = _LayoutComparison(settings, rig, count, Arrays())
    task.compare(
        [
            LayoutWalkTask(settings.model_copy(update={"layout": each}), rig, count // len(layouts), Arrays())
            for each in layouts
        ]
    )
    low, high = task.twist_range
    shares = np.tile(_TWISTS[:robots], (len(sets), 1))
    task.steer(np.where(shares > 0, high, -low) * shares)
    sim = simulation.config.sim.model_copy(update={"floors": 1})
    robot = simulation.robots_of(stacked(sets, np.arange(len(sets)).repeat(robots)), sim, grounding)
    guarded = GuardedBatch(robot, simulation.batch_rules(robot), is_quiet=True)
    with closing(TaskEnv(guarded, task)) as env:
        played = tally(env, player, count, simulation.config.seed)
    totals = played.counts | {"steps": played.lengths, "falls": played.lengths < settings.steps}
    means = {name: each.reshape(-1, robots).mean(axis=1) for name, each in totals.items()}
    measures = task.measures(means)
    tracking = measures["speed_error"] / np.maximum(measures["gait/speed_asked"], 0.1 * rig.speed)
    return Outcomes(means["falls"], means["steps"] * rig.period, measures["gait/tremor"], tracking)


class _LayoutComparison(LayoutWalkTask):
    """A walk whose robots are in equal groups, each of which sees and acts by a layout of its own."""

    def compare(self, tasks: list[LayoutWalkTask]) -> None:
        size = self.count // len(tasks)
        self._groups = [
            (task, np.s_[number * size : (number + 1) * size]) for number, task in enumerate(tasks)
        ]
        self._targets = np.tile(self.rig.home_positions, (self.count, 1))
        for task, rows in self._groups:
            self._targets[rows] = task.adapter.stance
        self._stances = self._targets.copy()

    def action_term(self, rig: BaseRig) -> Action:
        return _EveryJoint(self.rig, self.adapter)

    def place(self, mask: Array) -> JointStart:
        start = self.rig.home(self.count, self.arrays)._replace(positions=self._stances)
        start.trunk[:, 2] = self.rig.heights(self._stances, start.trunk[ORIENTATION]) + 0.001
        return start

    def begin(self, mask: Array, state: LegState) -> None:
        super().begin(mask, state)
        for task, rows in self._groups:
            if mask[rows].any():
                task.begin(mask[rows], take(state, rows))

    def observe_layout(self, state: LegState, velocity: Array = None) -> Array:
        velocity = self.base_velocity(state)
        observations = []
        for task, rows in self._groups:
            task.twist = self.twist[rows]
            observations.append(task.observe_layout(take(state, rows), velocity[rows]))
        return np.vstack(observations)

    def allowed(self, value: Array, state: LegState) -> Array:
        actions = super().allowed(value, state)
        for task, rows in self._groups:
            adapter = task.adapter
            self._targets[rows, adapter.joints] = adapter.targets(task.remember(actions[rows]))
        return self._targets


class _EveryJoint(LayoutTarget):
    def command(self, value: Array, state: JointState) -> Array:
        return Target.command(self, self.rig.clamp(value), state)
