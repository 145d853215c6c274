"""A legged robot's logs and groundings, under a config."""

from pathlib import Path

from sim2real.embodiments.jointed.grounder import JointedGrounder
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.results import Errors, GroundResult
from sim2real.jointed.grounding.fitting import ActuatorFit
from sim2real.jointed.grounding.windows import Replayer, joint_error
from sim2real.jointed.legged import grounding as legs
from sim2real.jointed.legged import standing
from sim2real.jointed.legged.rig import LeggedRig
from sim2real.jointed.parameters import STANDING, Parameter, Values

_IMU = {
    "tilt_noise": Parameter("rad", "The scatter of the IMU's orientation."),
    "gyro_noise": Parameter("rad/s", "The scatter of its angular velocity."),
}


class LeggedGrounder(JointedGrounder):
    rig: LeggedRig

    def ground(self, logs: list[Path]) -> Grounding:
        config, recordings = self.config, [run for each in logs for run in self.read(each)]
        return legs.ground(recordings, self.rig, config.sim, config.grounding, config.seed)

    def ground_again(self, log: Path, earlier: Grounding | None) -> Grounding:
        """A walk shows nothing new of the actuators."""
        if not (earlier and isinstance(earlier.forward, ActuatorFit) and earlier.method != "randomize"):
            return super().ground_again(log, earlier)
        runs = [standing.with_trunks_imu(run, self.rig) for run in self.read(log)]
        if not (walks := [run for run in runs if standing.is_on_its_feet(run, self.rig)]):
            return super().ground_again(log, earlier)
        return earlier.with_forward(legs.with_trunk(earlier.forward, walks, self.rig, self.config.sim))

    def describe(self, grounding: Grounding) -> GroundResult:
        result, fit = super().describe(grounding), grounding.forward
        for name, (unit, meaning, _) in (STANDING | _IMU).items():
            result["units"][name], result["meanings"][name] = unit, meaning
        if isinstance(fit, ActuatorFit) and fit.deviations:
            result["parameters"] = {name: value for name, (value, _) in fit.standing.items()}
            if not fit.standing:
                result["advice"].append("The trunk's mass is a guess, until a log of walking is added.")
        return result

    def replay(self, log: Path, grounding: Grounding | None) -> Errors:
        """A walk is compared over the first part of each window only."""
        rig, runs = self.rig, [standing.with_trunks_imu(run, self.rig) for run in self.read(log)]
        walks = [run for run in runs if standing.is_on_its_feet(run, rig)]
        values = self.values(grounding)[0]
        if not walks:
            windows = (replayer := Replayer(rig.hung, self.config.sim, runs)).cut()
            return {
                "joint_error": joint_error(replayer.errors([values], windows)),
                "windows": len(windows.starts),
            }
        windows = (replayer := standing.StandingReplayer(rig, self.config.sim, walks)).upright_windows()
        errors = replayer.errors([values | self.trunk(grounding)], windows)[..., : standing.SHOWN, :-2]
        return {"joint_error": joint_error(errors), "windows": len(windows.starts)}

    def trunk(self, grounding: Grounding | None) -> Values:
        return {name: each[0] for name, each in legs.trunks(self.rig, grounding, 1).items()}
