"""The logs and groundings of an arm that may have a target, objects and a camera, under a config."""

from pathlib import Path

import numpy as np

from sim2real.embodiments.jointed.grounder import JointedGrounder
from sim2real.grounding.findings import finding
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.results import GroundResult
from sim2real.grounding.uncertainty import Z_90
from sim2real.jointed.grounding import contact
from sim2real.jointed.grounding.coverage import Coverage
from sim2real.jointed.grounding.fitting import ActuatorFit, fit_of, measured_fit_of
from sim2real.jointed.grounding.sightings import hand_in, sightings_in, tracker_of
from sim2real.jointed.parameters import OBJECTS, Parameter, Values
from sim2real.jointed.scene.camera import Camera
from sim2real.logs.recording import Recording

_OF_THE_TARGET = {"target_noise": Parameter("m", "The scatter of the target's position.")}
_USUAL_TRACKER = {"object_noise": 0.002, "object_turn_noise": 0.02}
"""For one that no log has shown."""
_MOST_DROPOUTS = 0.5  # beyond which the arm mostly holds still, and there is nothing to learn
_CAMERAS_LAG = 0.02  # seconds, as a standard deviation
_MISPLACED = 0.008  # metres


class ArmGrounder(JointedGrounder):
    """The motors are fitted where the hand touches nothing, and the objects where it moves them."""

    def ground(self, logs: list[Path]) -> Grounding:
        runs = [run for log in logs for run in self.read(log)]
        camera = self._calibrated(runs)
        grounding = self._of_motors(self._untouched(runs, camera), logs)
        if camera:
            grounding = grounding.model_copy(update={"camera": camera.as_stored()})
            grounding = grounding.with_findings(finding("other", each) for each in _camera_warnings(camera))
        return self._with_its_scene(grounding, runs)

    def ground_further(self, logs: list[Path], earlier: Grounding) -> Grounding:
        """Fit only the scene, if the motors have been fitted.

        A policy's hand is seldom clear of its object, so its log adds little to the motors' fit.
        """
        if not (self.rig.objects and measured_fit_of(earlier)):
            return self.ground(logs)
        return self._with_its_scene(earlier, [run for log in logs for run in self.read(log)])

    def ground_again(self, log: Path, earlier: Grounding | None) -> Grounding:
        if not (self.rig.objects and earlier and measured_fit_of(earlier)):
            return super().ground_again(log, earlier)
        return self._with_its_scene(earlier, self.read(log))

    def free_motion(self, log: Path, grounding: Grounding | None) -> list[Recording]:
        return self._untouched(self.read(log), camera_of(grounding))

    def sensors_in(self, log: Path) -> dict[str, float]:
        seen = [sightings_in(run, self.rig, camera=None) for run in self.read(log)]
        return super().sensors_in(log) | tracker_of(seen, self.rig.period)

    def objects(self, grounding: Grounding | None, count: int) -> Values:
        """Each of `OBJECTS` for `count` robots, drawn evenly with the deviations that the logs leave.

        One robot alone gets the estimates themselves.
        """
        fit = fit_of(grounding)
        if not (grounding and self.rig.objects and fit):
            return {}
        tracker = _USUAL_TRACKER | (grounding.sensors if fit.deviations else {})
        tracker["object_dropouts"] = min(tracker.get("object_dropouts", 0.0), _MOST_DROPOUTS)
        tracker["object_gap"] = min(tracker.get("object_gap", 0.0), self.config.real.guard.object_timeout)
        drawn = {name: np.full(count, tracker[name]) for name in OBJECTS if name in tracker}
        generator = np.random.default_rng(0)
        for name, prior in contact.PRIORS.items():
            mean, std = fit.objects.get(name, (prior.mean, prior.std))
            if count == 1:
                std = 0.0
            offsets = std * np.sqrt(3) * generator.uniform(-1, 1, count)
            drawn[name] = mean * np.exp(offsets) if prior.is_log else (mean + offsets).clip(min=0)
        return drawn

    def describe(self, grounding: Grounding) -> GroundResult:
        result = super().describe(grounding)
        for name, row in (OBJECTS | _OF_THE_TARGET).items():
            if name in grounding.sensors or self.rig.objects:
                result["units"][name] = row.unit
                result["meanings"][name] = row.meaning
        fit = measured_fit_of(grounding)
        if self.rig.objects and fit:
            result["parameters"] = {name: value for name, (value, _) in fit.objects.items()}
            result["advice"].append(_on_the_objects(fit))
        camera = camera_of(grounding)
        if camera:
            result["advice"].append(_on_the_camera(camera))
        return result

    def _calibrated(self, runs: list[Recording]) -> Camera | None:
        """The camera, calibrated on those runs; or None, as for a log from elsewhere that has no markers."""
        if not (self.config.real.camera and any(Path(run.name, "markers.csv").exists() for run in runs)):
            return None
        from sim2real.jointed.scene.calibration import calibrate  # whose optimiser is slow to import

        hands = [(run.states["joints"], hand_in(run)) for run in runs]
        return calibrate(self.rig, [(joints, hand) for joints, hand in hands if len(hand.times)])

    def _untouched(self, runs: list[Recording], camera: Camera | None) -> list[Recording]:
        if not self.rig.objects:
            return runs
        return [contact.untouched(run, sightings_in(run, self.rig, camera), self.rig) for run in runs]

    def _with_its_scene(self, grounding: Grounding, runs: list[Recording]) -> Grounding:
        camera = camera_of(grounding)
        seen = [sightings_in(run, self.rig, camera) for run in runs]
        changes: dict[str, object] = {"sensors": grounding.sensors | tracker_of(seen, self.rig.period)}
        fit = measured_fit_of(grounding)
        if self.rig.objects and fit:
            sim = self.config.sim.model_copy(update={"backend": "mujoco"})
            replayer = contact.ContactReplayer(self.rig, sim, list(zip(runs, seen, strict=True)))
            found = contact.fit(replayer, self.values(grounding)[0])
            if camera:  # whose calibration shows that better
                found["object_lag"] = (camera.lag, _CAMERAS_LAG)
            changes["forward"] = fit.model_copy(update={"objects": fit.objects | found})
            changes["coverage"] = np.array(Coverage(*grounding.coverage).with_more(Coverage.of(runs)))
        return grounding.model_copy(update=changes)


def camera_of(grounding: Grounding | None) -> Camera | None:
    return Camera.model_validate(grounding.camera) if grounding and grounding.camera else None


def _camera_warnings(camera: Camera) -> list[str]:
    if camera.error < _MISPLACED:
        return []
    return [
        f"The camera sees the hand {1000 * camera.error:.0f} mm from where its joints put it. See that "
        "neither it nor the hand's marker can move, and check robot.zeros."
    ]


def _on_the_camera(camera: Camera) -> str:
    x, y, z = camera.pose[:3]
    view = np.degrees(2 * np.arctan(0.5 / camera.focal))
    return (
        f"The camera is at ({x:.3f}, {y:.3f}, {z:.3f}) m. It sees {view:.0f}° across, and is "
        f"{1000 * camera.lag:.0f} ms late. It finds the hand to within {1000 * camera.error:.1f} mm, with "
        f"markers that are printed at {camera.scale:.0%}."
    )


def _on_the_objects(fit: ActuatorFit) -> str:
    ranges = []
    for name, prior in contact.PRIORS.items():
        mean, std = fit.objects.get(name, (prior.mean, prior.std))
        reach = Z_90 * std * np.array([-1, 1])
        low, high = mean * np.exp(reach) if prior.is_log else (mean + reach).clip(min=0)
        ranges.append(f"{name} {low:.2f} to {high:.2f}{'' if name in fit.objects else ' (a guess)'}")
    cure = "" if fit.objects else " A log in which the arm moves the object would narrow them."
    return f"Training varies {', '.join(ranges)}.{cure}"
