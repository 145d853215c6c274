"""From a log to its findings: the clock, the IMU, the program that ran the policy, and then the robot."""

from typing import NamedTuple

import numpy as np

from sim2real.core.playing import Player
from sim2real.grounding.findings import Diagnosis, Finding, finding
from sim2real.jointed.diagnosis import imu, physics, runner
from sim2real.jointed.diagnosis.episode import Episode
from sim2real.jointed.layouts.layout import TERMS, Layout
from sim2real.jointed.legged.rig import LeggedRig
from sim2real.jointed.parameters import Values
from sim2real.jointed.settings import SimSettings
from sim2real.logs.recording import Recording

_WRONG_RATE = 1.15


class Case(NamedTuple):
    rig: LeggedRig
    sim: SimSettings
    values: Values
    """The simulator's parameters."""
    is_grounded: bool
    layout: Layout | None
    player: Player
    has_memory: bool
    was_run_by_us: bool


def diagnose(case: Case, runs: list[Recording]) -> Diagnosis:
    """The findings on the worst of the `runs`, likeliest first."""
    episode = Episode.of(runs, case.rig)
    of_imu, mended = imu.findings(episode.run)
    of_runner, untested = _of_runner(case, episode)
    found = [*_of_rate(episode, case.rig), *of_imu, *of_runner]
    if found and episode.fall is not None:
        untested.append("The robot itself is not tested, since that fault is enough to make it fall.")
    elif not mended:
        untested.append("The robot's motion cannot be replayed until its IMU is mended.")
    else:
        of_robot, doubts = physics.findings(
            episode._replace(run=mended), case.rig, case.sim, case.values, case.is_grounded
        )
        found += of_robot
        untested += doubts
    if not (found or episode.is_sound):
        untested.append(
            "The log does not tell why. The floor, a push, or a twist that the policy was not trained for "
            "would not show in it. Read the policy's forecast."
        )
    if not case.is_grounded:
        untested.append(
            "With no grounding, the robot is compared with its model, and small differences pass."
        )
    return {"findings": found, "run": str(episode), "untested": untested}


def _of_rate(episode: Episode, rig: LeggedRig) -> list[Finding]:
    period = float(np.mean(np.sort(np.diff(episode.steps))[: max(1, round(0.95 * (len(episode.steps) - 1)))]))
    if 1 / _WRONG_RATE < period / rig.period < _WRONG_RATE:
        return []
    sentence = (
        f"The log's commands change at {1 / period:.0f} Hz, and the policy is for {1 / rig.period:g}. Run "
        "it at that rate. If it did, then the log lacks some steps, or has commands that were interpolated."
    )
    return [finding("rate", sentence)]


def _of_runner(case: Case, episode: Episode) -> tuple[list[Finding], list[str]]:
    """Findings on the program that ran the policy, and what is left untested.

    Our own runner is not tested: it is the simulator's, and its log shows the guard's commands.
    """
    layout = case.layout
    if case.was_run_by_us:
        return [], []
    if not layout or any(term.term not in TERMS for term in layout.observation):
        return [], ["What the policy was fed is not tested, since some of its terms are not in a log."]
    return runner.findings(episode, case.rig, layout, case.player, case.has_memory)
