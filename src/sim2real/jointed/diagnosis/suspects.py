"""Ways in which a log may be wired otherwise than it says, each as a change to the log that undoes it."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from sim2real.grounding.findings import Cause
from sim2real.jointed.layouts.layout import Layout
from sim2real.jointed.layouts.mistakes import joint_orders
from sim2real.jointed.legged.rig import LeggedRig
from sim2real.jointed.parameters import Values
from sim2real.jointed.rotations import orientation_of, rotation
from sim2real.logs.recording import Recording

_ZEROS = (-0.3, 0.3)  # rad
_TILTS = (-0.2, 0.2)  # rad
_RESIZINGS = (0.4, 0.65, 0.85, 1.2, 1.6, 2.3)
_SIDES = {"readings": " in the readings alone", "commands": " in the commands alone"}


class Wiring(NamedTuple):
    """Joint i is truly `signs[i]` times column `order[i]`, plus `zeros[i]`."""

    order: np.ndarray
    signs: np.ndarray
    zeros: np.ndarray

    @classmethod
    def straight(cls, count: int) -> "Wiring":
        return cls(np.arange(count), np.ones(count), np.zeros(count))

    def speeds(self, logged: np.ndarray) -> np.ndarray:
        return self.signs * logged[:, self.order]

    def positions(self, logged: np.ndarray) -> np.ndarray:
        return self.speeds(logged) + self.zeros


class Suspect(NamedTuple):
    kind: Cause
    words: str
    """What is amiss, to follow "with"."""
    joints: tuple[str, ...] = ()
    wiring: Wiring | None = None
    side: str = ""
    """`readings` or `commands`, if the wiring is of only those."""
    imu: Callable[[np.ndarray], np.ndarray] | None = None
    layout: Layout | None = None
    staleness: int = 0
    """Steps by which the policy's readings are old."""
    factors: Values | None = None
    """On the actuators' parameters."""
    resized: "Callable[[float], Suspect] | None" = None
    """The same, so many times as great."""
    joined: "Callable[[tuple[str, ...]], Suspect] | None" = None
    """The same, of those joints."""

    def applied(self, run: Recording) -> Recording:
        states = dict(run.states)
        commands = run.commands
        changes = {"imu": self.imu}
        if self.wiring and self.side != "commands":
            changes |= {"joints": self.wiring.positions, "velocities": self.wiring.speeds}
        if self.wiring and self.side != "readings":
            commands = commands._replace(values=self.wiring.positions(commands.values))
        for name, change in changes.items():
            if change and name in states:
                states[name] = states[name]._replace(values=change(states[name].values))
        return replace(run, commands=commands, states=states)


INNOCENT = Suspect("observation", "nothing amiss")


def likeliest(
    suspects: list[Suspect], misfits: np.ndarray, misfit: Callable[[list[Suspect]], np.ndarray], count: int
) -> list[Suspect]:
    """The best `count` by their `misfits`, each at its best size, and with any other joints that it is of."""
    ranked = [suspects[each] for each in np.argsort(misfits)]
    found = []
    for suspect in ranked[:count]:
        if suspect.resized:
            sizes = [suspect, *map(suspect.resized, _RESIZINGS)]
            suspect = sizes[misfit(sizes).argmin()]
        found.append(suspect)
    best = found[0]
    others = [
        name
        for each in ranked[1:12]
        if each.kind == best.kind
        for name in each.joints
        if name not in best.joints
    ]
    if best.joined and others:
        names = list(dict.fromkeys([*best.joints, *others]))
        more = [best.joined(tuple(names[:end])) for end in range(len(best.joints) + 1, len(names) + 1)]
        found.append(more[misfit(more).argmin()])
    return found


def of_joints(rig: LeggedRig, names: Sequence[str], sides: Sequence[str] = ("",)) -> Iterator[Suspect]:
    """Wrong signs, orders and zeros, of the joints `names`, which are in the order that they should have."""
    for side in sides:
        for joints in (*((name,) for name in names), *joint_groups(rig, names)):
            yield _reversed(rig, side, joints)
        yield from _of_orders(rig, names, side)
    for name, size in itertools.product(names, _ZEROS):
        yield _shifted(rig, name, size)


def of_mounts() -> Iterator[Suspect]:
    """The ways in which an IMU may be fixed otherwise than the config says."""
    for axis, degrees in itertools.product("xyz", (180, 90, -90)):
        yield _turned(axis, np.radians(degrees))
    for axis, angle in itertools.product("xy", _TILTS):
        yield _turned(axis, angle)._replace(resized=partial(_tilted, axis, angle))


def of_imu_parts() -> Iterator[Suspect]:
    """The ways in which an IMU's orientation or its gyro may be misread, but not both."""
    changes: dict[str, Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]] = {
        "the quaternion's w, x, y, z taken for x, y, z, w": partial(_rolled, 1),
        "the quaternion's x, y, z, w taken for w, x, y, z": partial(_rolled, -1),
        "the orientation inverted": lambda turn, spin: (turn * [1, -1, -1, -1], spin),
        "the gyro turned into the world's axes": lambda turn, spin: (turn, rotation(turn).apply(spin)),
        "the gyro taken out of the world's axes": lambda turn, spin: (turn, rotation(turn).inv().apply(spin)),
        "the gyro's x and y exchanged": lambda turn, spin: (turn, spin[:, [1, 0, 2]]),
    }
    for words, change in changes.items():
        yield Suspect("imu", words, imu=partial(_changed, change))
    for axes in ("x", "y", "z", "xy", "xz", "yz", "xyz"):
        yield gyro_scaled(
            [-1 if axis in axes else 1 for axis in "xyz"], f"the gyro's {', '.join(axes)} reversed"
        )
    yield gyro_scaled(np.degrees(1), "the gyro multiplied by 57.3, as from radians to degrees")
    yield gyro_scaled(np.radians(1), "the gyro divided by 57.3, as from degrees to radians")


def gyro_scaled(factor: float | list[int], words: str) -> Suspect:
    return Suspect("imu", words, imu=lambda imu: np.hstack([imu[:, :4], factor * imu[:, 4:]]))


def joint_groups(rig: LeggedRig, names: Sequence[str]) -> list[tuple[str, ...]]:
    """The joints at one place in every leg, and those of each leg."""
    legs = [leg for leg in rig.legs if set(leg) <= set(names)]
    return [*zip(*legs, strict=False), *legs]


def _rolled(places: int, turn: np.ndarray, spin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.roll(turn, places, axis=1), spin


def _changed(change: Callable[..., tuple[np.ndarray, np.ndarray]], imu: np.ndarray) -> np.ndarray:
    return np.hstack(change(imu[:, :4], imu[:, 4:]))


def _reversed(rig: LeggedRig, side: str, joints: tuple[str, ...]) -> Suspect:
    wiring = Wiring.straight(len(rig.channels))._replace(
        signs=np.where(np.isin(rig.tree.names, joints), -1, 1)
    )
    words = f"the sign of {', '.join(joints)} reversed{_SIDES.get(side, '')}"
    if side:  # it is then the distance from the stance, or the action, that is reversed
        wiring = wiring._replace(zeros=(1 - wiring.signs) * rig.home_positions)
    return Suspect("sign", words, joints, wiring, side, joined=partial(_reversed, rig, side))


def _shifted(rig: LeggedRig, name: str, size: float) -> Suspect:
    wiring = Wiring.straight(len(rig.channels))._replace(zeros=size * (np.array(rig.tree.names) == name))
    words = f"{size:+.2f} rad added to {name}"
    return Suspect("zero", words, (name,), wiring, resized=lambda factor: _shifted(rig, name, factor * size))


def _of_orders(rig: LeggedRig, names: Sequence[str], side: str) -> Iterator[Suspect]:
    """Other orders of those joints, and their inverses, since a table may be read the wrong way round."""
    everyone = rig.tree.names
    orders = [(words, dict(zip(names, joints, strict=True))) for words, joints in joint_orders(rig, names)]
    orders += [("the joints in another order", {new: old for old, new in each.items()}) for _, each in orders]
    legs = [leg for leg in rig.legs if set(leg) <= set(names)]
    neighbours = [pair for leg in legs for pair in itertools.pairwise(leg)]
    opposites = [pair for row in zip(*legs, strict=False) for pair in itertools.combinations(row, 2)]
    for first, second in [] if side else [*neighbours, *opposites]:
        orders.append((f"{first} and {second} exchanged", {first: second, second: first}))
    seen = {everyone}
    for words, read_from in orders:
        columns = tuple(read_from.get(name, name) for name in everyone)
        if columns not in seen:
            seen.add(columns)
            wiring = Wiring.straight(len(columns))._replace(order=np.array([*map(everyone.index, columns)]))
            moved = tuple(name for name, column in zip(everyone, columns, strict=True) if name != column)
            yield Suspect("joint_order", words + _SIDES.get(side, ""), moved, wiring, side)


def _turned(axis: str, angle: float) -> Suspect:
    mount = Rotation.from_euler(axis, angle)

    def turn(imu: np.ndarray) -> np.ndarray:
        return np.hstack([orientation_of(rotation(imu[:, :4]) * mount.inv()), mount.apply(imu[:, 4:])])

    return Suspect("imu", f"the IMU turned by {np.degrees(angle):.0f}° about the trunk's {axis}", imu=turn)


def _tilted(axis: str, angle: float, factor: float) -> Suspect:
    return _turned(axis, factor * angle)
