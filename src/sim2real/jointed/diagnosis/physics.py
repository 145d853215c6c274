"""Whether the robot answered its commands as the simulator does.

Many tenths of a second are replayed, each from the state that the log gives. What all the joints share is
fitted: their delay, their gains and the load. Each way of being miswired is then tried on top of that.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sim2real.core.arrays import join
from sim2real.grounding.findings import Finding, finding
from sim2real.grounding.losses import Laplace
from sim2real.grounding.priors import Prior, Values
from sim2real.grounding.solver import Problem, solve
from sim2real.jointed.diagnosis import suspects
from sim2real.jointed.diagnosis.episode import Episode
from sim2real.jointed.diagnosis.suspects import Suspect
from sim2real.jointed.grounding.windows import Windows
from sim2real.jointed.legged.rig import SPIN, VELOCITY, LeggedRig
from sim2real.jointed.legged.standing import StandingReplayer
from sim2real.jointed.model.dynamics import GRAVITY
from sim2real.jointed.settings import SimSettings
from sim2real.logs.recording import Recording

_INNOCENT = Suspect("load", "")
_WINDOWS = 48
_SCREENED = 12  # windows
_FINALISTS = 3
_AT_ONCE = 64  # suspects
_LOSS = Laplace(samples_per_row=0.5, floor=0.002)
_DELAYS = (0.0, 0.015, 0.035, 0.06, 0.1)  # seconds, beyond the simulator's
_FACTORS = {"stiffness": ("stiffness",), "damping": ("damping", "viscous")}
_FAR_PAST_A_STOP = 0.3  # rad
_FASTEST = 20.0  # rad/s
_UP = 0.5  # of its height
_BRISK = 0.3  # rad/s
_VIOLENT = 2.5  # rad from a joint to its target
_CLEARLY = 0.7  # by which a suspect lowers the sum of the logarithms of the errors
_WELL_REPLAYED = 0.2  # of how far the joints move in a window
_UNEXPLAINED = 0.6


class Tolerances(NamedTuple):
    """Differences that are no finding."""

    delay: float
    stiffness: float
    """A factor either way, as is `damping`."""
    damping: float
    load: float
    """A share of the robot's mass."""
    zero: float


_CLOSE = Tolerances(delay=0.012, stiffness=1.22, damping=2.0, load=0.14, zero=0.1)
_LOOSE = Tolerances(delay=0.04, stiffness=1.35, damping=2.5, load=0.2, zero=0.14)
"""For a robot that neither fell nor shook, and that has only its model to be compared with."""


def findings(
    episode: Episode, rig: LeggedRig, sim: SimSettings, values: Values, is_grounded: bool
) -> tuple[list[Finding], list[str]]:
    """And what it could not tell. `values` are the simulator's."""
    replay = RobotReplay(episode, rig, sim, values, is_grounded)
    if len(replay.starts) < 4:
        return [], ["The log is too short to show how the robot answers its commands."]
    tolerances = _LOOSE if episode.is_sound and not is_grounded else _CLOSE
    culprit = _INNOCENT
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
            suspect.kind == "zero" and suspect.wiring and abs(suspect.wiring.zeros).max() < tolerances.zero
        )
        if own < min(best, misfit - _least_gain(replay.unexplained(suspect, fit), rig)) and not is_slight:
            culprit, shared, best = suspect, fit, own

    found = [] if culprit is _INNOCENT else [_of_culprit(culprit, rig)]
    if not replay.is_walking(culprit):
        return found, ["The robot hardly walks in this log, so that does not tell its delay, gains or load."]
    if replay.unexplained(culprit, shared) < _UNEXPLAINED:
        shared = replay.with_one_cause_of_sag(culprit, shared, best)
        return found + _of_shared(replay, culprit, shared, tolerances, rig), []
    return found, [
        "The simulator replays this log poorly, so it does not tell the robot's delay, gains or load. The "
        "run may be too violent. See also that robot.model is this robot, and that nothing held it up."
    ]


def _least_gain(unexplained: float, rig: LeggedRig) -> float:
    """Chance gains more on more joints, and in a replay that is poor even so."""
    return _CLEARLY * np.sqrt(len(rig.channels) / 12) * np.clip(unexplained / _WELL_REPLAYED, 1, 2.5) ** 2


def _suspects(rig: LeggedRig) -> Iterator[Suspect]:
    names = [name for name, is_wheel in zip(rig.tree.names, rig.wheels, strict=True) if not is_wheel]
    yield from suspects.of_joints(rig, names)
    yield from suspects.of_mounts()
    for joints in (*((name,) for name in names), *suspects.joint_groups(rig, names)):
        yield _weakened(rig, joints, 0.5)


def _weakened(rig: LeggedRig, joints: tuple[str, ...], loss: float) -> Suspect:
    loss = min(loss, 0.95)
    factors = dict.fromkeys(
        ("stiffness", "damping", "max_effort"), 1 - loss * np.isin(rig.tree.names, joints)
    )
    words = f"{1 - loss:.0%} of the torque at {', '.join(joints)}"
    return Suspect(
        "weak_motor",
        words,
        joints,
        factors=factors,
        resized=lambda size: _weakened(rig, joints, loss * size**0.6),
    )


class _Replayer(StandingReplayer):
    @property
    def samples(self) -> int:
        return 2

    def windows_at(self, run: Recording, starts: np.ndarray) -> Windows:
        """Within what the simulator bears, whatever a suspect has made of the log."""
        windows = super().windows_at(run, starts)
        positions = windows.starts.clip(*self.rig.end_stops)
        low, high = positions[:, None] + _VIOLENT * np.array([-1, 1]).reshape(2, 1, 1, 1)
        commands = np.where(self.rig.wheels, windows.commands, windows.commands.clip(low, high))
        velocities = np.where(
            self.rig.wheels, windows.velocities, windows.velocities.clip(-_FASTEST, _FASTEST)
        )
        trunks = windows.trunks
        trunks[VELOCITY] = trunks[VELOCITY].clip(-4 * self.rig.speed, 4 * self.rig.speed)
        trunks[SPIN] = trunks[SPIN].clip(-_FASTEST / 2, _FASTEST / 2)
        return windows._replace(starts=positions, velocities=velocities, commands=commands)


class RobotReplay:
    """`shared` values are changes to the simulator's, which every joint has alike."""

    def __init__(
        self, episode: Episode, rig: LeggedRig, sim: SimSettings, values: Values, is_grounded: bool
    ) -> None:
        self._run = episode.run
        most = np.minimum(values["max_effort"], rig.weight * rig.height)  # a model may give no limit
        self._values = values | {"max_effort": most}
        # A model's stops may be a little too near. But one that is passed by far tells of a miswiring.
        joints = episode.run.states["joints"]
        is_far = rig.past_end_stops(joints.values).max(axis=0) > _FAR_PAST_A_STOP
        credible = joints._replace(values=np.where(is_far, rig.home_positions, joints.values))
        settings = sim.model_copy(update={"backend": "mujoco", "rate": 200})
        self._replayer = _Replayer(rig, settings, [replace(episode.run, states={"joints": credible})])
        first = max(episode.steps[0], self._run.states["joints"].times[0]) + 0.03
        last = self._run.span[1] - 0.1 - (0.3 if episode.fall is not None and episode.fall > 0.6 else 0)
        self.starts = np.linspace(first, last, max(0, min(_WINDOWS, round((last - first) / 0.013))))
        mass = self._mass = rig.weight / GRAVITY
        doubt = 0.3 if is_grounded else 1.0
        self._priors = {
            "delay": Prior(0.0, 0.02, low=-float(values["delay"].min()), high=0.3),
            "stiffness": Prior(1.0, 0.4, is_log=True),
            "damping": Prior(1.0, 0.6, is_log=True),
            "trunk_payload": Prior(0.0, 0.25 * mass, low=-0.5 * rig.tree.trunk.kilograms),
            "trunk_ahead": Prior(0.0, 0.05 * rig.height * doubt),
        }
        if not is_grounded:  # a model seldom has its rotors
            self._priors["armature"] = Prior(0.0, 0.01 * mass / 30, low=0)
        self.usual: Values = {"armature": 0.0} | {name: prior.mean for name, prior in self._priors.items()}

    def with_best_delay(self) -> Values:
        sets = [self.usual | {"delay": delay} for delay in _DELAYS]
        return sets[self.misfits([_INNOCENT] * len(sets), sets, 2 * _SCREENED).argmin()]

    def fitted(
        self, suspect: Suspect, start: Values, iterations: int = 5, held: str = ""
    ) -> tuple[Values, float]:
        """The shared values that suit it best, and its misfit with those. One that is `held` is as usual."""
        start = start | {name: usual for name, usual in self.usual.items() if name == held}
        free = {name: prior for name, prior in self._priors.items() if name != held}
        problem = Problem(free, lambda sets: self._errors([suspect] * len(sets), sets), _LOSS, 0.25)
        solution = solve(problem, start, iterations, tolerance=0.005)
        return solution.values, float(_LOSS.log_scales(solution.residuals).sum())

    def with_one_cause_of_sag(self, suspect: Suspect, shared: Values, misfit: float) -> Values:
        """A load and a soft servo sag alike. Both are believed only if neither will do alone."""
        if (1 + shared["trunk_payload"] / self._mass) / shared["stiffness"] < 1 + _CLOSE.load:
            return shared
        fits = [self.fitted(suspect, shared, 3, held) for held in ("stiffness", "trunk_payload")]
        alone, own = min(fits, key=lambda fit: fit[1])
        return alone if own < misfit + 2 * _CLEARLY else shared

    def misfits(self, some: list[Suspect], sets: list[Values], windows: int = _WINDOWS) -> np.ndarray:
        """For each, the sum of the logarithms of its errors: those of each joint, and of the trunk's lean."""
        batches = [np.s_[first : first + _AT_ONCE] for first in range(0, len(some), _AT_ONCE)]
        errors = np.vstack([self._errors(some[each], sets[each], windows) for each in batches])
        return _LOSS.log_scales(errors).sum(axis=1)

    def is_walking(self, suspect: Suspect) -> bool:
        """And not lying, rising or being eased about."""
        windows = self._replayer.windows_at(suspect.applied(self._run), self.starts)
        is_up = windows.trunks[:, 2] > _UP * self._replayer.rig.height
        return bool(is_up.mean() > 0.5 and np.sqrt((windows.velocities**2).mean()) > _BRISK)

    def unexplained(self, suspect: Suspect, shared: Values) -> float:
        """The joints' error, over how far they move."""
        windows = self._replayer.windows_at(suspect.applied(self._run), self.starts)
        joints = windows.starts.shape[1]
        moves = windows.positions[..., :joints] - windows.starts[:, None]
        return float(abs(self._errors([suspect], [shared])[..., :joints]).mean() / (abs(moves).mean() + 0.01))

    def _errors(self, some: list[Suspect], sets: list[Values], most: int = _WINDOWS) -> np.ndarray:
        starts = self.starts[:: max(1, len(self.starts) // most)]
        cut = {id(each): each for each in some}
        windows = {
            key: self._replayer.windows_at(each.applied(self._run), starts) for key, each in cut.items()
        }
        robots = [self._robot(suspect, shared) for suspect, shared in zip(some, sets, strict=True)]
        return self._replayer.errors_of_each(robots, join([windows[id(each)] for each in some]))

    def _robot(self, suspect: Suspect, shared: Values) -> Values:
        values = dict(self._values)
        for name, change in shared.items():
            if name in _FACTORS:
                values |= {scaled: change * values[scaled] for scaled in _FACTORS[name]}
            else:
                values[name] = values[name] + change
        return values | {name: values[name] * factor for name, factor in (suspect.factors or {}).items()}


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
    replay: RobotReplay, culprit: Suspect, shared: Values, tolerances: Tolerances, rig: LeggedRig
) -> list[Finding]:
    """Those that are beyond their tolerances, by how much each matters to the replay."""
    stiffness = float(shared["stiffness"])
    damping = float(shared["damping"])
    mend = "or ground the robot anew, and fine-tune the policy with `train --start-from`"
    found: dict[tuple[str, ...], Finding] = {}
    if shared["delay"] > tolerances.delay:
        found["delay",] = finding(
            "delay",
            f"The joints answer {1000 * shared['delay']:.0f} ms later than the simulator's. Look for a "
            f"queue or a filter on the way to the motors; {mend}.",
        )
    is_off = abs(np.log([stiffness, damping])) > np.log([tolerances.stiffness, tolerances.damping])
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
    if shared["trunk_payload"] > tolerances.load * rig.weight / GRAVITY:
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
    return [first[1], *(each for own, each in others if own > misfit + 2 * _CLEARLY)]
