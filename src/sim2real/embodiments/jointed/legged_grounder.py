"""A legged robot's logs and groundings, under a config."""

from pathlib import Path

import numpy as np

from sim2real.embodiments.jointed.grounder import JointedGrounder
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.results import Errors, GroundResult
from sim2real.jointed.grounding.fitting import ActuatorFit, fit_of, measured_fit_of
from sim2real.jointed.grounding.windows import Replayer, joint_error
from sim2real.jointed.legged import grounding as legs
from sim2real.jointed.legged import standing
from sim2real.jointed.legged.logs import hung_and_walking, with_trunks_imu
from sim2real.jointed.legged.rig import LeggedRig
from sim2real.jointed.parameters import STANDING, Parameter, Values
from sim2real.logs.recording import Recording

_IMU = {
    "tilt_noise": Parameter("rad", "The scatter of the IMU's orientation."),
    "gyro_noise": Parameter("rad/s", "The scatter of its angular velocity."),
}


class LeggedGrounder(JointedGrounder):
    rig: LeggedRig

    def ground(self, logs: list[Path]) -> Grounding:
        config = self.config
        recordings = [run for log in logs for run in self.read(log)]
        grounding = legs.ground(recordings, self.rig, config.sim, config.grounding, config.seed)
        return self._with_what_is_unsure(grounding, self.rig.hung, self._envelope.for_hung_legs())

    def read_with_velocities(self, log: Path) -> list[Recording]:
        """A log's runs, with a stream `velocities` wherever its table has one for each position."""
        from sim2real.jointed.logs.tables import logged_velocities

        runs = self.read(log)
        for run in runs:
            joints = run.states["joints"]
            velocities = logged_velocities(Path(run.name), self.rig, self.config.log)
            if (
                velocities is not None
                and velocities.shape == joints.values.shape
                and np.isfinite(velocities).all()
            ):
                run.states["velocities"] = joints._replace(values=velocities)
        return runs

    def ground_further(self, logs: list[Path], earlier: Grounding) -> Grounding:
        """Fit only the walks, unless the newest log has a hung run: only those bear on the actuators."""
        by_log = [self._hung_and_walking(log) for log in logs]
        newly_hung, _ = by_log[-1]
        if newly_hung or not measured_fit_of(earlier):
            return self.ground(logs)
        hung = [run for runs, _ in by_log for run in runs]
        walks = [run for _, runs in by_log for run in runs]
        return legs.on_its_feet(earlier, hung, walks, self.rig, self.config.sim)

    def ground_again(self, log: Path, earlier: Grounding | None) -> Grounding:
        """Fit only the trunk to a deployment's walks, which show nothing new of the actuators."""
        fit = fit_of(earlier)
        if not (earlier and fit and earlier.method != "randomize"):
            return super().ground_again(log, earlier)
        _, walks = self._hung_and_walking(log)
        if not walks:
            return super().ground_again(log, earlier)
        return earlier.with_forward(legs.with_trunk(fit, walks, self.rig, self.config.sim))

    def describe(self, grounding: Grounding) -> GroundResult:
        result = super().describe(grounding)
        for name, row in (STANDING | _IMU).items():
            result["units"][name] = row.unit
            result["meanings"][name] = row.meaning
        fit = measured_fit_of(grounding)
        if fit:
            result["parameters"] = {name: value for name, (value, _) in fit.standing.items()}
            result["advice"].append(_on_the_trunk(fit))
            if fit.under_load:
                result["advice"].append(
                    f"The walk showed more {' and '.join(fit.under_load)} than the air did."
                )
        return result

    def replay(self, log: Path, grounding: Grounding | None) -> Errors:
        """Replay the log's walks, over the first part of each window; or its hung runs, if it has no walk."""
        hung, walks = self._hung_and_walking(log)
        values = self.values(grounding)[0]
        if walks:
            walker = standing.StandingReplayer(self.rig, self.config.sim, walks)
            windows = walker.upright_windows()
            errors = walker.errors([values | self.trunk(grounding)], windows)
            errors = errors[..., : len(self.rig.channels)]
        else:
            replayer = Replayer(self.rig.hung, self.config.sim, hung)
            windows = replayer.cut()
            errors = replayer.errors([values], windows)
        return {"joint_error": joint_error(errors), "windows": len(windows.starts)}

    def trunk(self, grounding: Grounding | None) -> Values:
        return {name: each[0] for name, each in legs.trunks(self.rig, grounding, 1).items()}

    def _hung_and_walking(self, log: Path) -> tuple[list[Recording], list[Recording]]:
        runs = [with_trunks_imu(run, self.rig) for run in self.read(log)]
        return hung_and_walking(runs, self.rig)


def _on_the_trunk(fit: ActuatorFit) -> str:
    if not fit.standing_errors:
        return (
            "The trunk is fitted to a walk."
            if fit.standing
            else "The trunk's mass is a guess, until a log of walking is added."
        )
    guessed, fitted = (f"{1000 * error:.1f}" for error in fit.standing_errors)
    errors = f"on the held-out end of the walk, the error is {fitted} mrad with its fit and {guessed} without"
    return f"The trunk is fitted: {errors}." if fit.standing else f"The trunk stays a guess: {errors}."
