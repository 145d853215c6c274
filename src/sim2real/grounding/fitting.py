"""Fit the default forward model to rollouts of a recording, never to single steps."""

from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.optimize import least_squares

from sim2real.core.arrays import Array, namespace, push
from sim2real.grounding.ensemble import NOISE_TIME, in_motion, residual_inputs
from sim2real.grounding.network import Network, descend
from sim2real.grounding.physical import Physics, as_arrays, parameters
from sim2real.recordings.recording import Windows
from sim2real.robots import geometry
from sim2real.robots.base import Rig

_TYPICAL_ERROR = 0.05  # of the recorded motion; errors far beyond it count as outliers
_PRIOR = 3.0  # a parameter that strays across its whole range counts as this many typical errors
_MOST_WINDOWS = 1200  # a dozen parameters need no more
_RESIDUAL_STEPS, _MINIBATCH, _WIDTH, _STRETCHES = 600, 32, 32, 20
_WORTH_KEEPING = 0.98  # held-out error with a residual channel, over that without it


class _Examples(NamedTuple):
    """What the residual learns from, for each window and step."""

    velocity: Array
    """The physical model's."""
    inputs: Array
    weight: Array
    """Turns the residual's output into velocity."""
    poses: Array
    """The robot's."""


class EnsembleFitter:
    def __init__(self, everything: Windows, rig: Rig, members: int, generator: np.random.Generator) -> None:
        self._rig, self._members, self._generator = rig, members, generator
        self._ages = everything.history.shape[1]
        self._table = parameters(rig.spec, (self._ages - 1) * rig.period)
        # Errors count against how much the robot moved, and grow as a random walk does.
        speed, _, yaw_rate = np.sqrt((everything.velocity**2).mean(axis=0)) + 0.02 * rig.spec.motion_scale
        elapsed = rig.period * np.arange(1, everything.commands.shape[1] + 1)
        self._tolerance = _TYPICAL_ERROR * np.sqrt(elapsed)[:, None] * (speed, speed, yaw_rate)

    def fit(self, training: Windows, held_out: Windows) -> tuple[dict[str, Any], dict[str, Any]]:
        """A model that never saw `held_out`, to validate; and the one to use, fitted to both."""
        longest = self._table["delay"].high
        nominal = {name: row.nominal for name, row in self._table.items()}
        nominal["grip"] /= 4  # from where grip is never short, nothing would lead the fit down
        starts = [nominal | {"delay": share * longest} for share in (0.1, 0.55)]
        physical = min((self._fit_physical(training, start) for start in starts), key=lambda fit: fit[0])[1]
        residual = self._fit_residual(physical, training)
        channels = self._useful_channels(physical, residual, held_out)
        residual = _only(channels, residual)
        noise = self._noise(physical, residual, held_out)
        validated = self._plain(physical, residual, noise)

        everything = Windows.join([training, held_out])
        physical = self._fit_physical(everything, physical)[1]
        if channels.any():
            residual = self._fit_residual(physical, everything, channels)
        return validated, self._plain(physical, residual, noise)

    def _plain(self, physical: dict[str, float], residual: Network, noise: np.ndarray) -> dict[str, Any]:
        return {
            "ages": self._ages,
            "physical": physical,
            "residual": residual._asdict(),
            "noise": noise.tolist(),
        }

    def _fit_physical(self, windows: Windows, start: dict[str, float]) -> tuple[float, dict[str, float]]:
        windows = windows.take(np.arange(0, len(windows.poses), 1 + len(windows.poses) // _MOST_WINDOWS))
        _, nominal, low, high = (np.array(column) for column in zip(*self._table.values(), strict=True))
        scored = slice(None, None, -max(1, round(0.25 / self._rig.period)))

        def errors(x: np.ndarray) -> np.ndarray:
            velocity, _ = self._roll_out(dict(zip(self._table, x, strict=True)), windows)
            error = (integrate(velocity, self._rig.period) - windows.poses) / self._tolerance
            return np.concatenate([error[:, scored].ravel(), _PRIOR * (x - nominal) / (high - low)])

        fit = least_squares(
            errors,
            list(start.values()),
            bounds=(low, high),
            x_scale=high - low,
            loss="soft_l1",
            ftol=1e-3,
            max_nfev=25,
        )
        return fit.cost, dict(zip(self._table, fit.x.tolist(), strict=True))

    def _roll_out(
        self, physical: dict[str, float], windows: Windows
    ) -> tuple[np.ndarray, list[tuple[Array, Array]]]:
        """The physical model's (window, step, 3) velocity, and each step's change of state and history."""
        physics = Physics(as_arrays(physical), self._rig.spec, self._rig.period, self._ages)
        history = windows.history
        state = physics.seat(windows.velocity, history)
        velocities, steps = [], []
        for command in windows.commands.swapaxes(0, 1):
            history, before = push(history, command), state
            state, velocity = physics.step(state, history)
            velocities.append(velocity)
            steps.append((state - before, history))
        return np.stack(velocities, axis=1), steps

    def _examples(self, physical: dict[str, float], windows: Windows) -> _Examples:
        spec = self._rig.spec
        velocity, steps = self._roll_out(physical, windows)
        inputs = [
            residual_inputs(velocity[:, i], *step, spec.motion_scale, spec.limits)
            for i, step in enumerate(steps)
        ]
        weight = in_motion(velocity, spec.motion_scale) * spec.motion_scale
        parts = velocity, np.stack(inputs, axis=1), weight, windows.poses
        return _Examples(*(part.astype(np.float32) for part in parts))

    def _fit_residual(
        self, physical: dict[str, float], windows: Windows, channels: Array = (1, 1, 1)
    ) -> Network:
        examples = _Examples(*map(torch.from_numpy, self._examples(physical, windows)))
        examples.weight.mul_(torch.tensor(channels))
        tolerance = torch.tensor(self._tolerance, dtype=torch.float32)
        count, members = len(windows.poses), np.arange(self._members)[:, None]
        # Each member gets its own resample of stretches. Single windows overlap, and would agree.
        stretch = max(1, count // _STRETCHES)
        firsts = self._generator.integers(count, size=(self._members, _STRETCHES, 1))
        shares = ((firsts + np.arange(stretch)) % count).reshape(self._members, -1)

        def loss(network: Network) -> Array:
            picks = self._generator.integers(shares.shape[1], size=(self._members, _MINIBATCH))
            rows = torch.from_numpy(shares[members, picks])
            velocity, inputs, weight, poses = (part[rows] for part in examples)
            residual = network(inputs.flatten(1, 2)).reshape(velocity.shape)
            error = (integrate(velocity + weight * residual, self._rig.period) - poses) / tolerance
            return _robust(error)

        start = Network.at_zero(self._members, examples.inputs.shape[-1], _WIDTH, 3, self._generator)
        return _only(np.array(channels), descend(start, loss, _RESIDUAL_STEPS, 0.004, decay=0.1))

    def _errors(self, examples: _Examples, residual: Network) -> np.ndarray:
        velocity, inputs, weight, poses = examples
        mean = residual(inputs.reshape(-1, inputs.shape[-1])).mean(axis=0).reshape(velocity.shape)
        return integrate(velocity + weight * mean, self._rig.period) - poses

    def _useful_channels(
        self, physical: dict[str, float], residual: Network, held_out: Windows
    ) -> np.ndarray:
        """Which of forward, sideways and yaw the residual improves on data that it has not seen."""
        examples = self._examples(physical, held_out)

        def score(channels: np.ndarray) -> float:
            error = _robust(self._errors(examples, _only(channels, residual)) / self._tolerance)
            return float(error / _WORTH_KEEPING ** channels.sum())

        return min(map(np.array, np.ndindex(2, 2, 2)), key=score)

    def _noise(self, physical: dict[str, float], residual: Network, held_out: Windows) -> np.ndarray:
        """The size of a velocity noise that would cause the held-out errors after one second."""
        error = self._errors(self._examples(physical, held_out), residual)[:, round(1 / self._rig.period) - 1]
        spread = 1.4826 * np.median(abs(error), axis=0)  # a standard deviation that ignores outliers
        return spread / np.sqrt(2 * NOISE_TIME * (1 - NOISE_TIME * (1 - np.exp(-1 / NOISE_TIME))))


def integrate(velocity: Array, period: float) -> Array:
    """The poses, from the origin, after each of (…, step, 3) body velocities."""
    xp, move = namespace(velocity), velocity * period
    yaw = xp.cumsum(move[..., 2], axis=-1)
    x, y = geometry.rotate(move[..., 0], move[..., 1], yaw - move[..., 2] / 2)
    return xp.stack([xp.cumsum(x, axis=-1), xp.cumsum(y, axis=-1), yaw], axis=-1)


def _robust(error: Array) -> Array:
    return ((1 + error * error) ** 0.5 - 1).mean()


def _only(channels: np.ndarray, network: Network) -> Network:
    keep = channels.astype(np.float32)
    return network._replace(
        direct=network.direct * keep, output=network.output * keep, output_bias=network.output_bias * keep
    )
