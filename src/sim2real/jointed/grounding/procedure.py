"""From a jointed robot's recordings to a validated grounding."""

import numpy as np

from sim2real.core.arrays import take
from sim2real.core.errors import InputError
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.results import Errors
from sim2real.grounding.settings import GroundingSettings
from sim2real.grounding.uncertainty import standard_deviations
from sim2real.grounding.validation import Validation, split, validate
from sim2real.jointed.grounding import findings, priors, spread
from sim2real.jointed.grounding.coverage import Coverage
from sim2real.jointed.grounding.export import exportable
from sim2real.jointed.grounding.fitting import ActuatorFit, Fitter
from sim2real.jointed.grounding.noise import encoder_noise
from sim2real.jointed.grounding.problem import Replays
from sim2real.jointed.grounding.search import Search
from sim2real.jointed.grounding.slow_loops import slow_loop
from sim2real.jointed.grounding.windows import Replayer, Windows, joint_error
from sim2real.jointed.logs.checks import check_follows
from sim2real.jointed.parameters import Values, nominal
from sim2real.jointed.rig import JointRig
from sim2real.jointed.settings import SimSettings
from sim2real.jointed.simulator import usual_rate
from sim2real.logs.recording import Recording

METHODS = ("ensemble", "physical", "randomize", "none")

DRAWS = 256
"""How many robots a randomisation holds."""

_STEPS = 14_000  # of the physics, in the windows that are fitted to
_SEARCHED = 24  # windows, before the fit is near
_SELECTED = 40  # windows, with every parameter free
_FEWEST_TRAINED = 6  # windows
_SHOWN = 6  # windows
_SLOWEST = 99.0  # physics steps a second
_UNFELT = 0.001  # rad
_MEMBERS = 3  # for each of `grounding.members`, since they must span many more parameters than a base has


def ground(
    recordings: list[Recording], rig: JointRig, sim: SimSettings, settings: GroundingSettings, seed: int
) -> Grounding:
    """Fit the joints by `settings.method`, and validate the fit, both in MuJoCo, which is the faster."""
    if settings.method not in METHODS:
        raise InputError(f"for joints, grounding.method is one of {', '.join(METHODS)}")
    check_follows(recordings, rig)
    sim = sim.model_copy(update={"backend": "mujoco"})
    replayer = Replayer(rig, sim, recordings)
    generator = np.random.default_rng(seed)
    # Those numbers are for a minute's log, and for five joints or more.
    effort = np.sqrt(np.clip(sum(run.seconds for run in recordings) / 60, 1, 5))
    most_fitted = round(effort * _STEPS * replayer.step * max(1, 5 / len(rig.tree.bodies)))
    windows = replayer.cut(most=4 * most_fitted)
    training, held_out = _split(windows, settings.held_out)

    coverage = Coverage.of(recordings)

    def grounding_of(fit: ActuatorFit | None, validation: Validation) -> Grounding:
        return Grounding(
            method=settings.method,
            fitted_for=motion_keys(rig),
            forward=fit,
            inverses={},
            coverage=np.array(coverage),
            validation=validation,
        )

    if settings.method in ("none", "randomize"):
        fit = _randomisation(rig, generator) if settings.method == "randomize" else None
        validation, _ = _validate(replayer, nominal(rig), held_out)
        return grounding_of(fit, validation)

    def quick(rate: float, count: int) -> Replays:
        coarse = replayer.at_rate(sim.rate or rate)
        of_training, _ = _split(coarse.cut(most=4 * most_fitted), settings.held_out)
        return Replays(coarse, of_training.at_most(round(effort * count)))

    # Rough values need only long steps. Which parameters matter is found at the usual one, even for an MJCF.
    fitter = Fitter(replayer.rig, Search(quick(usual_rate(rig) / 2, _SEARCHED), rig.end_stops).start())
    validated = fitter.select(quick(usual_rate(rig), _SELECTED))
    trained_on = Replays(replayer, training.at_most(most_fitted))
    validated = fitter.refine(trained_on, validated, iterations=3)
    members = 0
    if settings.method == "ensemble":
        validated = fitter.with_learned_part(
            trained_on, Replays(replayer, held_out.at_most(most_fitted)), validated
        )
        members = _MEMBERS * settings.members
    validation, mean_error = _validate(replayer, validated, held_out)
    travel = abs(held_out.positions - held_out.starts[:, None])

    everything = Replays(replayer, windows.at_most(most_fitted))
    solution = fitter.everything_about(everything, fitter.refine(everything, validated, iterations=2))
    fit = ActuatorFit(
        values=solution.values,
        members=spread.members(solution, everything.at_most(_SEARCHED), members, generator),
        gains=priors.given_gains(rig),
        deviations=standard_deviations(solution),
        intervals=spread.intervals(solution, replayer.step, knows_its_gains=rig.spec.stiffness is not None),
        unshown=spread.unshown(solution),
        training_rate=_training_rate(replayer, solution.values, mean_error),
        unexplained=mean_error / max(float(travel.mean()), 1e-6),
    )
    grounding = grounding_of(fit, validation).model_copy(update={"sensors": encoder_noise(recordings, rig)})
    doubts = findings.judge(fit, rig, validation, coverage, float(travel[:, -1].mean()))
    return grounding.with_findings([*doubts, *slow_loop(recordings, fit.values, coverage.fastest, rig)])


def _training_rate(replayer: Replayer, values: Values, error: float) -> float | None:
    """The lowest physics rate that changes the replay by less than the fit's `error`; or None."""
    if replayer.rig.spec.base == "floating":  # a hung log says nothing of contacts
        return None
    lowest = None
    usual = replayer.errors([values], replayer.cut(most=_SEARCHED))
    rate = 1 / replayer.step
    while rate / 2 >= _SLOWEST:
        rate /= 2
        coarse = replayer.at_rate(rate)
        if abs(coarse.errors([values], coarse.cut(most=_SEARCHED)) - usual).mean() > max(error, _UNFELT):
            break
        lowest = rate
    return lowest


def motion_keys(rig: JointRig) -> dict[str, object]:
    """The config keys that a grounding is tied to. Gains are not among them, since a fit scales with them."""
    return {
        "robot.joints": list(rig.tree.names),
        "robot.control": rig.spec.control,
        "robot.model": rig.digest,
    }


def _split(windows: Windows, share: float) -> tuple[Windows, Windows]:
    """The training windows, and those in the last `share` of each run.

    Where runs are too short to hold a window there, the last share of all the windows is held out.
    """
    starts, ends = windows.shares.T
    masks = split(starts, ends, boundary=1 - share)
    if masks.held_out.mean() < share / 4:
        numbers = np.arange(len(starts))
        masks = split(numbers, numbers + 1, boundary=np.ceil((1 - share) * len(numbers)))
    if masks.training.sum() < _FEWEST_TRAINED:
        raise InputError("the log is too short to fit and to validate on; record a minute")
    return take(windows, masks.training), take(windows, masks.held_out)


def _validate(replayer: Replayer, values: Values, held_out: Windows) -> tuple[Validation, float]:
    """The validation of `values`, and their mean error over all the samples of the held-out windows."""

    def measure(replayed: np.ndarray, real: np.ndarray) -> Errors:
        return {"joint_error": joint_error(replayed - real)}

    real = held_out.positions
    sets = [nominal(replayer.rig), values, exportable(values)]
    ungrounded, grounded, exported = real + replayer.errors(sets, held_out)
    validation = validate(real, ungrounded, grounded, measure, _SHOWN)
    validation["exported"] = measure(exported, real)
    at_the_end = {
        "motion": abs(real[:, -1] - held_out.starts),
        "ungrounded": abs(ungrounded - real)[:, -1],
        "grounded": abs(grounded - real)[:, -1],
    }
    validation["by_joint"] = {
        name: {key: float(each[:, joint].mean()) for key, each in at_the_end.items()}
        for joint, name in enumerate(replayer.rig.tree.names)
    }
    return validation, float(abs(grounded - real).mean())


def _randomisation(rig: JointRig, generator: np.random.Generator) -> ActuatorFit:
    """Robots drawn from ranges such as people use when they have measured nothing."""
    values = nominal(rig)
    if rig.control == "position":
        longest_delay = 0.1
        added_friction = 0.03 * rig.radian * values["stiffness"]
    else:
        longest_delay = 0.03
        added_friction = 0.02 * values["max_effort"].clip(max=20)

    def between(low: float, high: float) -> np.ndarray:
        return generator.uniform(low, high, len(rig.channels))

    def draw() -> Values:
        scaled = ("stiffness", "damping", "armature", "viscous", "inertia")
        drawn = {name: values[name] * 2 ** between(-1, 1) for name in scaled}
        drawn["delay"] = np.full(len(rig.channels), generator.uniform(0, longest_delay))
        drawn["friction"] = values["friction"] * between(0.5, 1.5) + added_friction * between(0, 1)
        drawn["mass"] = between(0.8, 1.2)
        return values | drawn

    return ActuatorFit(values=values, members=[draw() for _ in range(DRAWS)])
