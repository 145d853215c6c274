"""Logs of toy robots, whose faults are known."""

from dataclasses import dataclass

import numpy as np

from sim2real.core import geometry
from sim2real.logs.excitation import Excitation

STEP = 0.05


@dataclass(frozen=True)
class Toy:
    """How a robot answers, and how it is driven."""

    gain: float = 1.0
    reverse_gain: float = 1.0
    dead_band: float = 0.0  # of the limits
    delay: float = 0.1
    lag: float = 0.15
    damping: float | None = None  # makes the response second order
    rate: float = np.inf  # limits a second
    timeout: float = np.inf
    slide: float = 0.0  # seconds that the floor takes to turn the robot's travel
    ahead: float = 0.0  # of the tracked point, in footprint radii
    seconds: float = 40.0
    every: float = STEP  # seconds between commands
    driven: str = "signals"
    used: tuple[float, float, float] = (0.7, 0.7, 0.7)  # of each limit

    def log(self, drive, seed=0):
        """Rows of commands and of poses."""
        random, times = np.random.default_rng(seed), np.arange(0, self.seconds, STEP)
        commands = self._commands(drive.limits * self.used[drive.axes], times, random)
        sent = (times % 5 < 2) | (self.driven != "bursts")
        sent &= np.arange(len(times)) % round(self.every / STEP) == 0
        newest = np.maximum.accumulate(np.where(sent, np.arange(len(times)), 0))
        held = commands[newest] * (times - times[newest] < self.timeout)[:, None]
        late = np.pad(held, [(round(self.delay / STEP), 0), (0, 0)])[: len(times)]
        poses = self._path(drive, self._answer(late, drive.limits))
        poses = geometry.compose(poses, 0 * poses + (self.ahead * drive.spec.footprint_radius, 0, 0))
        poses += random.normal(0, 0.002, poses.shape)
        return np.column_stack([times, commands])[sent], np.column_stack([times, poses])

    def _commands(self, limits, times, random):
        if self.driven == "signals":
            signals = iter(Excitation(np.ones(len(limits)), np.ones((1, len(limits))), STEP, random))
            return limits * np.array([next(signals) for _ in times])
        if self.driven == "waves":
            return limits * np.sin(np.outer(times, random.uniform(1, 3, len(limits))))
        levels = limits * random.uniform(-1, 1, (len(times), len(limits)))
        return levels[(times // {"bursts": 5, "steps": 2.5, "constant": np.inf}[self.driven]).astype(int)]

    def _answer(self, commands, limits):
        targets = self.gain * commands * (abs(commands) > self.dead_band * limits)
        targets[:, 0] *= np.where(targets[:, 0] < 0, self.reverse_gain, 1)
        state, change, states = 0 * limits, 0 * limits, []
        for target in targets:
            if self.damping:
                change = change + STEP * (9 * (target - state) - 6 * self.damping * change)
            else:
                change = (target - state) * (1 - np.exp(-STEP / self.lag)) / STEP
            state = state + STEP * change.clip(-self.rate * limits, self.rate * limits)
            states.append(state)
        return np.array(states)

    def _path(self, drive, states):
        forward, sideways, turn = drive.on_axes(drive.with_yaw_rate(states)).T
        yaw = 0.7 + STEP * (np.cumsum(turn) - turn)
        travel = (forward + 1j * (sideways + drive.pivot_offset * turn)) * np.exp(
            1j * (yaw + STEP * turn / 2)
        )
        for step in range(1, len(travel)):
            travel[step] += self.slide / (self.slide + STEP) * (travel[step - 1] - travel[step])
        path = STEP * (np.cumsum(travel) - travel)
        return np.column_stack([path.real, path.imag, yaw])


def write(folder, drive, commands, poses, pose_headings="x,y,yaw"):
    folder.mkdir(parents=True, exist_ok=True)
    headings = ",".join(channel.column for channel in drive.channels)
    for name, rows, header in (("commands", commands, headings), ("poses", poses, pose_headings)):
        np.savetxt(folder / f"{name}.csv", rows, "%.6f", ",", header=f"t,{header}", comments="")
    return folder
