"""Whether the robot answered its commands as the simulator does.

What all the joints share is fitted: their delay, their gains and the load. Each way of being miswired is then
tried on top of that.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sim2real.grounding.findings import Finding, finding
from sim2real.grounding.priors import Values
from sim2real.jointed.diagnosis import suspects
from sim2real.jointed.diagnosis.episode import Episode
from sim2real.jointed.diagnosis.robot_replay import CLEARLY, RobotReplay
from sim2real.jointed.diagnosis.suspects import INNOCENT, Suspect
from sim2real.jointed.legged.rig import LeggedRig
from sim2real.jointed.model.dynamics import GRAVITY
from sim2real.jointed.parameters import STRENGTHS
from sim2real.jointed.settings import SimSettings

_SCREENED = 12  # windows
_FINALISTS = 3
_WELL_REPLAYED = 0.2  # of how far the joints move in a window
_UNEXPLAINED = 0.6


class Thresholds(NamedTuple):
    """Differences that are no finding."""

    delay: float
    stiffness: float
    """A factor either way, as is `damping`."""
    damping: float
    load: float
    """A share of the robot's mass."""
    zero: float


_CLOSE = Thresholds(delay=0.012, stiffness=1.22, damping=2.0, load=0.14, zero=0.1)
_LOOSE = Thresholds(delay=0.04, stiffness=1.35, damping=2.5, load=0.2, zero=0.14)
"""For a robot that neither fell nor shook, and that has only its model to be compared with."""


def findings(
    episode: Episode, rig: LeggedRig, sim: SimSettings, values: Values, is_grounded: bool
) -> tuple[list[Finding], list[str]]:
    """How the robot differs from the simulator with those `values`; and what is left untested."""
    replay = RobotReplay(episode, rig, sim, values, is_grounded)
    if len(replay.starts) < 4:
        return [], ["The log is too short to show how the robot answers its commands."]
    thresholds = _LOOSE if episode.is_sound and not is_grounded else _CLOSE
    culprit = INNOCENT
    shared, misfit = replay.fitted(culprit, replay.with_best_delay())
    plain = replay.usual | {"delay": shared["delay"]}

    def screen(some: list[Suspect]) -> np.ndarray:
        """A fit to a miswired log is nonsense, and each suspect would suffer for that."""
        return replay.misfits(
            some, [shared if np.isclose(shared["stiffness"], 1, atol=0.15) else plain] * len(some), _SCREENED
        )

    everyone = list(_suspects(rig))
    finalists = suspects.likeliest(everyone, screen(everyone), screen, 2 * _FINALISTS)
    rough = np.minimum(*(replay.misfits(finalists, [each] * len(finalists)) for each in (shared, plain)))
    best = misfit
    for suspect in (finalists[each] for each in np.argsort(rough)[:_FINALISTS] if rough[each] < misfit):
        fit, own = replay.fitted(suspect, plain, iterations=3)
        is_slight = (
            suspect.kind == "zero" and suspect.wiring and abs(suspect.wiring.zeros).max() < thresholds.zero
        )
        if own < min(best, misfit - _least_gain(replay.unexplained(suspect, fit), rig)) and not is_slight:
            culprit = suspect
            shared = fit
            best = own

    found = [] if culprit is INNOCENT else [_of_culprit(culprit, rig)]
    if not replay.is_walking(culprit):
        return found, ["The robot hardly walks in this log, so that does not tell its delay, gains or load."]
    if replay.unexplained(culprit, shared) < _UNEXPLAINED:
        shared = replay.with_one_cause_of_sag(culprit, shared, best)
        return found + _of_shared(replay, culprit, shared, thresholds, rig), []
    return found, [
        "The simulator replays this log poorly, so it does not tell the robot's delay, gains or load. The "
        "run may be too violent. See also that robot.model is this robot, and that nothing held it up."
    ]


def _least_gain(unexplained: float, rig: LeggedRig) -> float:
    """Chance gains more on more joints, and in a replay that is poor even so."""
    return CLEARLY * np.sqrt(len(rig.channels) / 12) * np.clip(unexplained / _WELL_REPLAYED, 1, 2.5) ** 2


def _suspects(rig: LeggedRig) -> Iterator[Suspect]:
    names = [name for name, is_wheel in zip(rig.tree.names, rig.wheels, strict=True) if not is_wheel]
    yield from suspects.of_joints(rig, names)
    yield from suspects.of_mounts()
    for joints in (*((name,) for name in names), *suspects.joint_groups(rig, names)):
        yield _weakened(rig, joints, 0.5)


def _weakened(rig: LeggedRig, joints: tuple[str, ...], loss: float) -> Suspect:
    loss = min(loss, 0.95)
    factors = dict.fromkeys(STRENGTHS, 1 - loss * np.isin(rig.tree.names, joints))
    words = f"{1 - loss:.0%} of the torque at {', '.join(joints)}"
    return Suspect(
        "weak_motor",
        words,
        joints,
        factors=factors,
        resized=lambda size: _weakened(rig, joints, loss * size**0.6),
    )


def _of_culprit(suspect: Suspect, rig: LeggedRig) -> Finding:
    names = np.array(rig.tree.names)
    wiring = suspect.wiring
    signs = {name: rig.spec.signs.get(name, 1) for name in suspect.joints}
    match suspect.kind:
        case "joint_order" if wiring:
            cure = f"Set robot.joints to the robot's own order: {', '.join(names[np.argsort(wiring.order)])}"
        case "sign":
            cure = "Set " + ", ".join(f"robot.signs.{name} to {-sign}" for name, sign in signs.items())
        case "zero" if wiring:
            ((name, sign),) = signs.items()
            zero = rig.spec.zeros.get(name, 0) + sign * wiring.zeros.sum()
            cure = f"Calibrate that joint, or set robot.zeros.{name} to {zero:.2f}"
        case "imu":
            cure = "Give the model a frame that is turned so, and name it in robot.imu"
        case _:
            cure = "See to the motor, its heat and its limit on current; or ground the robot anew"
    return finding(
        suspect.kind, f"The log replays clearly better with {suspect.words}. {cure}.", *suspect.joints
    )


def _of_shared(
    replay: RobotReplay, culprit: Suspect, shared: Values, thresholds: Thresholds, rig: LeggedRig
) -> list[Finding]:
    """Those that are beyond their thresholds, by how much each matters to the replay."""
    stiffness = float(shared["stiffness"])
    damping = float(shared["damping"])
    mend = "or ground the robot anew, and fine-tune the policy with `train --start-from`"
    found: dict[tuple[str, ...], Finding] = {}
    if shared["delay"] > thresholds.delay:
        found["delay",] = finding(
            "delay",
            f"The joints answer {1000 * shared['delay']:.0f} ms later than the simulator's. Look for a "
            f"queue or a filter on the way to the motors; {mend}.",
        )
    is_off = abs(np.log([stiffness, damping])) > np.log([thresholds.stiffness, thresholds.damping])
    if is_off[0] and stiffness**1.8 < damping < stiffness**0.35:
        found["stiffness", "damping"] = finding(
            "weak_motor",
            f"Every motor gives about {stiffness:.0%} of the torque that it should. See to the battery, the "
            f"motors' heat and their gains; {mend}.",
        )
    elif is_off.any():
        found["stiffness", "damping"] = finding(
            "gains",
            f"The servos have {stiffness:.2g} times the stiffness, and {damping:.2g} times the damping, "
            "that the simulator's do. Give them robot.stiffness and robot.damping, as the policy's "
            "config.yaml has them.",
        )
    if shared["trunk_payload"] > thresholds.load * rig.weight / GRAVITY:
        found["trunk_payload",] = finding(
            "load",
            f"The trunk carries about {shared['trunk_payload']:.1f} kg more than the simulator's. Take that "
            f"off; {mend}.",
        )
    if len(found) < 2:
        return list(found.values())
    without = [shared | {name: replay.usual[name] for name in names} for names in found]
    misfit, *misfits = replay.misfits([culprit] * (1 + len(found)), [shared, *without])
    first, *others = sorted(zip(misfits, found.values(), strict=True), key=lambda pair: -pair[0])
    return [first[1], *(each for own, each in others if own > misfit + 2 * CLEARLY)]
