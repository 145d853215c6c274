"""Many tenths of a second of a log, each replayed from its logged state, under any suspect."""

from dataclasses import replace

import numpy as np

from sim2real.core.arrays import join
from sim2real.grounding.losses import Laplace
from sim2real.grounding.priors import Prior, Values
from sim2real.grounding.solver import Problem, solve
from sim2real.jointed.diagnosis.episode import Episode
from sim2real.jointed.diagnosis.suspects import INNOCENT, Suspect
from sim2real.jointed.grounding.windows import Windows
from sim2real.jointed.legged.rig import SPIN, VELOCITY, LeggedRig
from sim2real.jointed.legged.standing import StandingReplayer
from sim2real.jointed.model.dynamics import GRAVITY
from sim2real.jointed.settings import SimSettings
from sim2real.logs.recording import Recording

_WINDOWS = 48
_AT_ONCE = 64  # suspects
_LOSS = Laplace(samples_per_row=0.5, floor=0.002)
_DELAYS = (0.0, 0.015, 0.035, 0.06, 0.1)  # seconds, beyond the simulator's
_FACTORS = {"stiffness": ("stiffness",), "damping": ("damping", "viscous")}
_FAR_PAST_A_STOP = 0.3  # rad
_FASTEST = 20.0  # rad/s
_UP = 0.5  # of its height
_BRISK = 0.3  # rad/s
_VIOLENT = 2.5  # rad from a joint to its target
CLEARLY = 0.7  # by which a suspect lowers the sum of the logarithms of the errors
_SAGS = 1.14  # times as far as the simulator


class _Replayer(StandingReplayer):
    @property
    def samples(self) -> int:
        return 2

    def windows_at(self, run: Recording, starts: np.ndarray) -> Windows:
        """Windows that are clipped to what the simulator bears, whatever a suspect has made of the log."""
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
    """Replays an episode in the simulator, and measures how well each suspect explains it.

    `shared` values are changes to the simulator's, which every joint has alike.
    """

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
        last = self._run.span[1] - 0.1
        if episode.fall is not None and episode.fall > 0.6:
            last -= 0.3
        self.starts = np.linspace(first, last, max(0, min(_WINDOWS, round((last - first) / 0.013))))
        mass = rig.weight / GRAVITY
        self._mass = mass
        shift_scale = 0.3 if is_grounded else 1.0
        self._priors = {
            "delay": Prior(0.0, 0.02, low=-float(values["delay"].min()), high=0.3),
            "stiffness": Prior(1.0, 0.4, is_log=True),
            "damping": Prior(1.0, 0.6, is_log=True),
            "trunk_payload": Prior(0.0, 0.25 * mass, low=-0.5 * rig.tree.trunk.kilograms),
            "trunk_ahead": Prior(0.0, 0.05 * rig.height * shift_scale),
        }
        if not is_grounded:  # a model seldom has its rotors
            self._priors["armature"] = Prior(0.0, 0.01 * mass / 30, low=0)
        self.usual: Values = {"armature": 0.0} | {name: prior.mean for name, prior in self._priors.items()}

    def with_best_delay(self) -> Values:
        sets = [self.usual | {"delay": delay} for delay in _DELAYS]
        return sets[self.misfits([INNOCENT] * len(sets), sets, _WINDOWS // 2).argmin()]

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
        """The shared values with either a load or a soft servo, unless only both explain the sag."""
        if (1 + shared["trunk_payload"] / self._mass) / shared["stiffness"] < _SAGS:
            return shared
        fits = [self.fitted(suspect, shared, 3, held) for held in ("stiffness", "trunk_payload")]
        alone, own = min(fits, key=lambda fit: fit[1])
        return alone if own < misfit + 2 * CLEARLY else shared

    def misfits(self, some: list[Suspect], sets: list[Values], windows: int = _WINDOWS) -> np.ndarray:
        """For each, the sum of the logarithms of its errors: those of each joint, and of the trunk's lean."""
        batches = [np.s_[first : first + _AT_ONCE] for first in range(0, len(some), _AT_ONCE)]
        errors = np.vstack([self._errors(some[each], sets[each], windows) for each in batches])
        return _LOSS.log_scales(errors).sum(axis=1)

    def is_walking(self, suspect: Suspect) -> bool:
        """Whether the robot mostly walks, and is not lying, rising or being eased about."""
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
