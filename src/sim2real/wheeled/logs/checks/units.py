"""Whether commands and poses are of a size with each other, and with the robot."""

import numpy as np

from sim2real.logs.recording import Recording
from sim2real.wheeled.drives.base import Drive
from sim2real.wheeled.logs.checks.findings import Keys, LogFault
from sim2real.wheeled.logs.checks.motion import peak
from sim2real.wheeled.pose_source import TO_METRES

_STEP = 0.5  # seconds over which a speed is measured
_FAR = 10  # times; no gain or lag comes near it
_OTHER_UNITS = {
    "m/s": {"cm/s": 0.01, "mm/s": 0.001},
    "rad/s": {"deg/s": np.pi / 180, "mrad/s": 0.001},
    "rad": {"degrees": np.pi / 180},
}


def speeds(run: Recording) -> tuple[np.ndarray, np.ndarray]:
    """The robot's speed and yaw rate, every half second."""
    poses = run.states["poses"]
    x, y, turn = np.diff(poses.at(np.arange(poses.times[0], poses.times[-1], _STEP)), axis=0).T
    return np.hypot(x, y) / _STEP, abs(turn) / _STEP


def speed_asked(run: Recording) -> float:
    return peak(np.linalg.norm(run.commands.values[:, :-1], axis=1))


def check_poses(run: Recording, drive: Drive, keys: Keys) -> LogFault | None:
    """Find positions that are in another unit than the config says."""
    speed = peak(speeds(run)[0])
    limit = drive.spec.max_speed
    asked = min(speed_asked(run), limit) or limit
    if speed < max(2 * limit, _FAR * asked):
        return None
    unit = _nearest(TO_METRES, TO_METRES[keys.source.unit] * asked / speed)
    return LogFault(
        f"its poses move at {speed:.4g} m/s, and robot.max_speed is {limit:g}, so they are not in "
        f"{keys.source.unit}. If they are in {unit}, set real.pose.unit={unit}"
    )


def check_commands(run: Recording, drive: Drive, keys: Keys) -> LogFault | None:
    """Find commands that are not in SI units."""
    asked = np.array([peak(channel) for channel in run.commands.values.T])
    speed, yaw_rate = map(peak, speeds(run))
    steering = np.arctan2(drive.spec.wheelbase * yaw_rate, speed)
    done = np.minimum(drive.per_channel(speed, steering if drive.steered_wheels else yaw_rate), drive.limits)
    # Each channel's own speed is not known until the frame is, so the speeds share one ratio.
    sizes = np.maximum(drive.per_channel(speed_asked(run), asked[-1]), 1e-9)
    ratios = done.clip(min=0.02 * drive.limits) / sizes
    wrong = (sizes > 2 * drive.limits) & (ratios < 1 / _FAR)
    if not wrong.any():
        return None

    readings = [_in_other_units(drive, ratios, wrong)]
    if abs(run.commands.values).max() <= 100 and (wrong | (asked == 0)).all():
        readings.append(("percent of the limits", drive.limits / 100))
    readings.sort(key=lambda reading: abs(np.log(reading[1] / ratios))[wrong].sum())
    worst = int((asked / drive.limits).argmax())
    name, unit, _ = drive.channels[worst]
    cures = [f"If they are in {units}, set {keys.commands_scaled(list(by), drive)}" for units, by in readings]
    return LogFault(
        f"its commands ask for a {name.replace('_', ' ')} of {asked[worst]:.4g} {unit}, and the robot's "
        f"limit is {drive.limits[worst]:g}. {'. '.join(cures)}"
    )


def _in_other_units(drive: Drive, ratios: np.ndarray, wrong: np.ndarray) -> tuple[str, np.ndarray]:
    """The units that bring the `wrong` channels nearest to what the robot did, and each channel's factor."""
    names = []
    factors = np.ones(len(ratios))
    for index in np.flatnonzero(wrong):
        units = _OTHER_UNITS[drive.channels[index].unit]
        names.append(_nearest(units, ratios[index]))
        factors[index] = units[names[-1]]
    return " and ".join(dict.fromkeys(names)), factors


def _nearest(units: dict[str, float], size: float) -> str:
    return min(units, key=lambda unit: abs(np.log(units[unit] / size)))
