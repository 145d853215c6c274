"""Whether the robot goes and turns the way that it is told to.

Each way of misreading a log is undone in turn, and the simplest that makes motion and commands agree is
the diagnosis. Agreement is a correlation about zero, so one constant command is evidence too.
"""

from typing import NamedTuple

import numpy as np

from sim2real.core.geometry import wrap
from sim2real.logs.recording import Recording
from sim2real.wheeled.drives.base import Drive
from sim2real.wheeled.logs.checks.findings import Keys, LogFault
from sim2real.wheeled.logs.checks.motion import DELAYS, LoggedMotion, peak

_AS_READ = ("x", "y", "z")
_MOST_SAMPLES = 1000
_USED = 0.08  # of a large velocity: a smaller command may be lost in a dead band
_ASKEW = np.radians(10)  # between the heading and the way of travel, which is suspicious
_TURNED = np.radians(25)  # the same, which is wrong
_POOR = 0.5  # a share of the motion that is left unexplained


class Misreading(NamedTuple):
    """A way in which a log's axes or signs may be wrong."""

    cause: str
    axes: tuple[str, str, str] = _AS_READ
    """The axes that undo it."""
    signs: tuple[int, int, int] = (1, 1, 1)
    """The signs that undo it, for the forward speed, the sideways speed and the turn."""

    @property
    def rarity(self) -> float:
        """How much more it must explain to be believed. A turned frame's is at most 0.15."""
        return 0.16 * (self.axes != _AS_READ) + 0.2 * (min(self.signs) < 0) + 0.01 * self.signs.count(-1)


_MISREADINGS = [
    Misreading(""),
    Misreading("its yaw runs clockwise", ("x", "y", "-z")),
    Misreading("its poses are mirrored", ("x", "-y", "-z")),
    Misreading("its x and y are swapped", ("y", "x", "z")),
    Misreading("its y is reversed", ("x", "-y", "z")),
    Misreading("its x is reversed", ("-x", "y", "z")),
    Misreading("the commanded speed has the wrong sign", signs=(-1, 1, 1)),
    Misreading("the commanded sideways speed has the wrong sign", signs=(1, -1, 1)),
    Misreading("the commanded turn has the wrong sign", signs=(1, 1, -1)),
    Misreading("the commanded speed and turn have the wrong signs", signs=(-1, 1, -1)),
    Misreading("the commanded sideways speed and turn have the wrong signs", signs=(1, -1, -1)),
]


class Agreement(NamedTuple):
    """How well motion correlates with commands once each misreading is undone.

    NaN for what was never asked.
    """

    travel: np.ndarray
    """Complex correlations, whose angle leads from the way asked to the way gone."""
    turn: np.ndarray
    slack: float
    """The angle that a tracked point off the centre could add to that, as the robot turns (rad)."""

    @classmethod
    def of(cls, motion: LoggedMotion, drive: Drive) -> "Agreement":
        samples, asked = _paired(motion)
        speed, _, yaw_rate = drive.motion_scale
        travels = peak(np.hypot(*motion.asked[0, :2]).round(6)) > _USED * speed
        turns = peak(motion.asked[0, 2].round(6)) > _USED * yaw_rate
        turning = motion.turning()[samples]
        velocities = {mirrored: motion.velocity(mirrored)[samples] for mirrored in (False, True)}
        travel_norms = np.sqrt((asked[:2] ** 2).sum(axis=(0, 2))) + 1e-9
        turn = asked[2] @ turning / (np.linalg.norm(asked[2], axis=1) * np.linalg.norm(turning) + 1e-9)

        found = []
        for _, axes, signs in _MISREADINGS:
            way = drive.on_axes(np.sign(drive.with_yaw_rate(np.array(signs, float)[drive.axes])))
            done = _in_axes(velocities, axes)
            forward, sideways = asked[:2] @ done.real + 1j * (asked[:2] @ done.imag)
            travel = (way[0] * forward - 1j * way[1] * sideways) / (
                travel_norms * np.linalg.norm(done) + 1e-9
            )
            options = cls(
                travel * (1 if travels else np.nan),
                turn * (way[2] * _sign(axes[2]) if turns else np.nan),
                0.0,
            )
            best = options.costs.argmin()  # of the delays and answers
            found.append((options.travel[best], options.turn[best]))

        swing = drive.spec.footprint_radius * abs(np.vdot(turning, velocities[False]))
        slack = np.arctan2(swing, np.linalg.norm(velocities[False]) ** 2)
        best_travel, best_turn = map(np.array, zip(*found, strict=True))
        return cls(best_travel, best_turn, slack)

    @classmethod
    def pooled(cls, runs: list["Agreement"]) -> "Agreement":
        travel, turn, slack = zip(*runs, strict=True)
        return cls(_mean_of_known(np.array(travel)), _mean_of_known(np.array(turn)), float(np.mean(slack)))

    @property
    def unexplained(self) -> np.ndarray:
        """(2, misreading): the shares of the travel, at its best angle, and of the turning."""
        return np.nan_to_num(1 - np.array([abs(self.travel), self.turn.clip(min=0)]) ** 2)

    @property
    def angles(self) -> np.ndarray:
        return np.nan_to_num(np.angle(self.travel))

    @property
    def costs(self) -> np.ndarray:
        return self.unexplained.sum(axis=0) + 0.15 * (abs(self.angles) / _TURNED).clip(max=1)

    @property
    def likely(self) -> list[int]:
        """The likeliest misreading, and any that the log cannot tell from it."""
        costs = self.costs + [misreading.rarity for misreading in _MISREADINGS]
        return [int(index) for index in np.argsort(costs, kind="stable") if costs[index] < costs.min() + 0.08]

    @property
    def misfit(self) -> float:
        """The larger share that the likeliest misreading leaves unexplained."""
        return float(self.unexplained[:, self.likely[0]].max())


def check_frame(agreement: Agreement, drive: Drive, keys: Keys) -> LogFault | None:
    """Find wrong axes, wrong signs, or a tracked frame that is turned on the robot."""
    best, *others = agreement.likely
    askew = abs(agreement.angles[best]) - agreement.slack
    # A base with rollers really does drift off its line, and its model has a term for that.
    if best == 0 and askew < (_TURNED if len(drive.channels) == 3 else _ASKEW):
        return None
    if agreement.unexplained[0, best] > _POOR or (best and agreement.misfit > _POOR):
        return None  # no diagnosis can be trusted

    def diagnosis(index: int) -> str:
        cause, cure = _mended(_MISREADINGS[index], agreement.angles[index], drive, keys)
        return f"{cause}: set {cure}"

    rivals = [index for index in others if index and agreement.costs[index] < agreement.costs[best] + 0.05]
    text = f"{_symptom(agreement, best)}. It seems that {diagnosis(best)}"
    text += "".join(f". Or else {diagnosis(index)}" for index in rivals[:1])
    return LogFault(text, certain=bool(best or askew > _TURNED))


def check_up(run: Recording, agreement: Agreement, keys: Keys) -> LogFault | None:
    """Find a height that is read as x or y. It hardly changes, and the path that is left makes no sense."""
    low, high = np.percentile(run.states["poses"].values[:, :2], [1, 99], axis=0)
    extent = high - low
    if extent.min() > 0.05 * extent.max() or agreement.misfit < _enough(run):
        return None
    flat, axes = ("y", ("x", "-z", "y")) if extent[1] < extent[0] else ("x", ("y", "z", "x"))
    return LogFault(
        f"its {flat} changes by only {extent.min():.2g} m in {extent.max():.2g} m, and it does not steer as "
        f"it is told to. If {flat} is the height, as in some motion capture, set {keys.axes_changed(axes)}"
    )


def _enough(run: Recording) -> float:
    """Give the misfit that shows a height. Less will do if it faces every way, yet keeps to a line."""
    x, y, yaw = run.states["poses"].values.T
    steps = np.hypot(np.diff(x), np.diff(y))
    aligned = abs(steps @ np.exp(2j * yaw[1:])) / max(steps.sum(), 1e-9)
    return 0.3 if aligned > 0.9 else 0.1


def _paired(motion: LoggedMotion) -> tuple[np.ndarray, np.ndarray]:
    """Some samples of driving, and (3, delay and answer, sample): what each was asked to be."""
    moving = abs(motion.asked[0]).sum(axis=0) > 1e-6
    lately = np.convolve(moving, np.ones(2 * len(DELAYS)))[: len(moving)] > 0  # or it is being carried
    samples = np.flatnonzero(motion.seen & motion.told & lately)
    samples = samples[:: 1 + len(samples) // _MOST_SAMPLES]
    earlier = (samples - np.array(DELAYS[::2])[:, None]).clip(min=0)
    asked = motion.asked.swapaxes(0, 1)[:, :, earlier]
    return samples, asked.reshape(3, len(motion.asked) * len(earlier), len(samples))


def _in_axes(velocities: dict[bool, np.ndarray], axes: tuple[str, str, str]) -> np.ndarray:
    """The body velocity under other axes, from those with yaw as it was read (False) and reversed."""
    clockwise = _sign(axes[2]) < 0
    if axes[:2] == ("x", "y"):
        return velocities[clockwise]
    # Every other is a reflection of the floor, which takes p to `x_axis` · conj(p).
    x_axis = _sign(axes[0]) if axes[0][-1] == "x" else 1j * _sign(axes[1])
    return x_axis * velocities[not clockwise].conj()


def _symptom(agreement: Agreement, best: int) -> str:
    if agreement.turn[0] < 0:
        return f"it turns against its commands (correlation {agreement.turn[0]:.2f})"
    for part, unexplained in zip(("travel", "turning"), agreement.unexplained, strict=True):
        if unexplained[0] > unexplained[best] + 0.1:
            return f"its commands explain only {1 - unexplained[0]:.0%} of its {part}"
    return (
        f"by its heading, it travels {abs(np.degrees(agreement.angles[0])):.0f}° from the way it is told to"
    )


def _mended(misreading: Misreading, angle: float, drive: Drive, keys: Keys) -> tuple[str, str]:
    """The whole cause, and the keys that undo it."""
    cause, axes, signs = misreading
    causes = [cause] if cause else []
    cures = []
    if axes != _AS_READ:
        cures.append(keys.axes_changed(axes))
    if min(signs) < 0:
        cures.append(keys.commands_scaled(np.array(signs)[drive.axes].tolist(), drive))
    mounted = _sign(axes[2]) * keys.source.mount[2]
    if abs(angle) > _ASKEW:
        causes.append("the tracked frame is turned on the robot")
        mounted = wrap(mounted - angle)
    if mounted != keys.source.mount[2]:
        cures.append(keys.mount_turned(mounted))
    return " and ".join(causes), " and ".join(cures)


def _sign(axis: str) -> int:
    return -1 if axis[0] == "-" else 1


def _mean_of_known(rows: np.ndarray) -> np.ndarray:
    known = rows[~np.isnan(rows[:, 0])]
    return known.mean(axis=0) if len(known) else rows[0]
