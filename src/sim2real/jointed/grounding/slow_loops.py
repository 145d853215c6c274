"""Tell from a fit that the loop which wrote a LeRobot dataset ran slower than its `fps`.

Its frames are stamped as if it had kept up, so the joints then seem quicker than they can be. On an SO-101,
this catches a loop at half its rate, but may miss one at two thirds.
"""

from collections.abc import Iterator

import numpy as np

from sim2real.grounding.findings import Finding, finding
from sim2real.jointed.grounding import priors
from sim2real.jointed.parameters import Values
from sim2real.jointed.rig import JointRig
from sim2real.jointed.servos import SERVOS, STS3215_TOP_SPEED, STS3215_TRAIL
from sim2real.logs.recording import Recording

_PLAINLY = 1.2  # times as quick as it can be
_PLACEHOLDER = 1.0  # rad/s; a URDF's exporter writes this for a speed that it does not know
_OF_STS3215 = ("so100", "so101")


def slow_loop(
    recordings: list[Recording], values: Values, fastest: np.ndarray, rig: JointRig
) -> Iterator[Finding]:
    """Give a finding if the fitted `values`, or the log's `fastest` speeds, are plainly too quick."""
    rates = [run.assumed_rate for run in recordings if run.assumed_rate]
    if not rates or rig.control != "position":
        return
    signs = [*_answers_too_soon(values, rig), *_moves_too_fast(fastest, rig)]
    if not signs:
        return
    ratio, evidence = max(signs)
    rate = float(np.median(rates))
    yield finding(
        "suspicious_log",
        f"{evidence} LeRobot stamps frames as if its loop had kept up with {rate:g} a second, and this one "
        f"may have made {rate / ratio:.0f} or fewer. Time an episode, and give the true rate as log.rate; "
        f"if it did keep up, give {rate:g}.",
    )


def _answers_too_soon(values: Values, rig: JointRig) -> Iterator[tuple[float, str]]:
    """How many times too soon the joints answer, with a sentence, if they plainly do.

    A fit trades delay for damping, so only their sum is compared.
    """
    gains = priors.given_gains(rig)
    is_sts3215 = _is_sts3215(rig) & np.isnan(gains["stiffness"])
    by_gains = np.nan_to_num(gains["damping"] / gains["stiffness"].clip(min=1e-9))
    least = rig.tree.column("delay") + rig.tree.column("lag") + np.where(is_sts3215, STS3215_TRAIL, by_gains)
    is_known = (least > 0) & (values["stiffness"] > 0)
    if not is_known.any():
        return
    drag = values["damping"] + values["viscous"]
    fitted = (values["delay"] + values["lag"])[is_known] + drag[is_known] / values["stiffness"][is_known]
    trail = float(np.median(fitted))
    needed = float(np.median(least[is_known]))
    if needed > _PLAINLY * trail:
        source = (
            "an STS3215 with LeRobot's gains needs" if is_sts3215.any() else "the model and its gains need"
        )
        sentence = (
            f"The joints trail their targets by {1000 * trail:.0f} ms, where {source} {1000 * needed:.0f}."
        )
        yield needed / max(trail, 1e-3), sentence


def _moves_too_fast(fastest: np.ndarray, rig: JointRig) -> Iterator[tuple[float, str]]:
    """How many times too fast the second fastest joint moves, with a sentence, if it plainly does.

    One joint alone may have been pushed, or have a wrong limit.
    """
    top_speeds = np.where(_is_sts3215(rig), STS3215_TOP_SPEED, rig.tree.column("max_speed"))
    ratios = np.where(top_speeds > _PLACEHOLDER * rig.radian, fastest / top_speeds.clip(min=1e-9), 0)
    joint = np.argsort(ratios)[-2:][0]  # the second fastest, if there are two
    if ratios[joint] > _PLAINLY:
        sentence = (
            f"{rig.tree.names[joint]} seems to move at {fastest[joint]:.1f}, and its top speed is "
            f"{top_speeds[joint]:.1f}."
        )
        yield float(ratios[joint]), sentence


def _is_sts3215(rig: JointRig) -> np.ndarray:
    """For each joint, by `robot.servo`; or where that names none, by the robot's name."""
    armature = priors.bench_figures(rig)["armature"]
    return np.where(np.isnan(armature), rig.spec.name in _OF_STS3215, armature == SERVOS["sts3215"].armature)
