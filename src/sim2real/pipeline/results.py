"""What each stage gives. They are plain dicts, and `--json` prints them."""

from typing import Any, Literal

from typing_extensions import NotRequired, TypedDict

from sim2real.grounding.findings import Finding
from sim2real.grounding.results import Errors, Forecast, GroundResult

SUCCEEDED = "succeeded"
FAILED = "failed"
NO_COST = "The environment gave no info['cost'], so nothing shows whether train.cost_limit is kept."
_LIMITING = 0.4  # of the steps; ordinary braking among clutter can take a third


def guard_stops(stops: int, episodes: int, kind: str = "episodes") -> list[str]:
    """A warning, if the guard ended any simulated episodes."""
    if not stops:
        return []
    return [
        f"The guard ended {stops} of {episodes} {kind} with a stop. "
        "On a physical robot, a stop ends the whole run."
    ]


def guard_limits(share: float, changed: str = "changed") -> list[str]:
    """A warning, if the guard changed so many of the commands that it, and not the policy, set the result."""
    if share < _LIMITING:
        return []
    return [
        f"The guard {changed} {share:.0%} of the commands, so it limits this result. Unless you slowed it on "
        "purpose, train for what it allows, such as with a lower task.max_speed, or set real.guard for the "
        "robot that you have."
    ]


def guard_holds(held: int, episodes: int) -> list[str]:
    """A warning, if most episodes ran out of steps with the guard holding the robot back."""
    if 2 * held <= episodes:
        return []
    return [
        f"In {held} of {episodes} episodes, the guard was still holding the robot back when the steps ran "
        "out. If a base is meant to touch what is in its way, name the place in real.guard.contact_zones."
    ]


# `return` cannot be an attribute's name.
Scores = TypedDict("Scores", {"return": float, "cost": float})


class RecordResult(TypedDict):
    log: str
    seconds: float


class TrainResult(Scores):
    """The scores are the best policy's."""

    steps: int
    steps_per_second: float
    resumed_from_step: int
    success_rate: NotRequired[float]
    warnings: list[str]
    """Why its grounding is doubtful, and what is wrong with the policy."""


class MeanScores(Scores):
    return_interval: list[float] | None
    cost_interval: list[float] | None
    """95% intervals, which one sample cannot give."""
    cost_limit: float | None


class SeedResult(Scores):
    seed: int
    warnings: list[str]


class SeedsResult(MeanScores):
    """The means are over seeds."""

    seeds: list[SeedResult]
    best_seed: int
    report: NotRequired[str]


class ModelResult(TypedDict):
    file: str
    table: str
    actuators: str
    lacks: list[str]
    """What the grounding has, and the MJCF cannot say."""
    exported: Errors
    grounded: Errors
    ungrounded: Errors
    """On the held-out stretch."""
    warnings: list[str]


class Miss(TypedDict):
    """A real score that its forecast did not hold."""

    measure: str
    cause: Literal["model", "guard", "sensors", "starts", "chance", "unknown"]
    sentence: str


class Evaluation(MeanScores):
    played_on: str
    episodes: int
    forecast: NotRequired[Forecast]
    misses: NotRequired[list[Miss]]
    terms: NotRequired[dict[str, float]]
    """For a robot, an episode's mean total of each `reward/NAME` and `cost/NAME`; and of the steps that the
    guard changed and stopped, as `guard/changed` and `guard/stopped`."""
    guard_share: NotRequired[float]
    """The share of the steps in which the guard changed the command."""
    costs: NotRequired[dict[str, float]]
    cost_limits: NotRequired[dict[str, float]]
    """The mean of each named cost that has a limit, and that limit."""
    rest_error: NotRequired[float | None]
    arrival_seconds: NotRequired[float | None]
    """For `reach`: the tool's mean distance from a target that has stood for 2 s (m), and its time to one."""
    speed_error: NotRequired[float]
    yaw_rate_error: NotRequired[float]
    """For `walk`, as root mean squares (m/s, rad/s)."""
    fall_rate: NotRequired[float]
    gait: NotRequired[dict[str, float]]
    """For `walk`: `foot_lift` (m), `foot_slip` (m/s), `steps_a_second`, `cost_of_transport`, `roughness`
    (rad), `tremor` (rad/s), `torque` (N·m, RMS) and `straining`, the share of steps with a motor
    over 80% of its torque; and `speed_asked` and `yaw_rate_asked`, the errors of standing still."""
    success_rate: NotRequired[float]
    """For `navigate`, `swing_up`, and any task that gives a `success`."""
    collision_rate: NotRequired[float]
    seconds_to_goal: NotRequired[float | None]
    """For `navigate`. The time is the mean of the successes'."""
    lap_seconds: NotRequired[float | None]
    crashes: NotRequired[float]
    laps: NotRequired[list[float]]
    """For `race`: the mean time of a lap, the number of crashes in all, and the times of one car's laps."""
    trips: NotRequired[list[dict[str, Any]]]
    """For `navigate`, each episode's `world`, `outcome`, `seconds`, and the x and y of its `end`."""
    warnings: list[str]
    """The training's, and on the real robot any score that fell outside the forecast."""
    overrides: dict[str, Any]
    """The keys that differed from the training's config, with their values."""
    steps: NotRequired[int]
    """In a run, how long the policy had trained."""
    made_from: NotRequired[dict[str, Any]]
    """In a run, the digest of the policy, and `run.episodes`."""


class CheckResult(TypedDict):
    backend: str
    ready: bool
    facts: list[str]
    """Each stream's rate, latency and frame."""
    warnings: list[str]


class SelfTest(TypedDict):
    device: str
    steps_per_second: float
    return_before: float
    return_after: float


class DoctorResult(TypedDict):
    found: dict[str, str]
    """Each part's version, or what is wrong with it."""
    self_test: SelfTest | None
    """None with no torch, as on a robot's computer."""


class InitResult(TypedDict):
    file: str
    beside: list[str]
    """Other files that it wrote: a task, or the model of a live graph."""
    guessed: list[str]
    """The keys that no source told of."""


class DeployResult(Scores):
    played_on: str
    episodes: int
    warnings: list[str]
    """The training's, and any change that was noticed in the robot."""
    log: str | None
    forecast: NotRequired[Forecast]
    guard_share: NotRequired[float]
    """For a robot, the share of the steps in which the guard changed the command."""
    success_rate: NotRequired[float]
    outcome: NotRequired[str]
    """For `navigate`, how its last trip ended. For a task that gives a `success`, "succeeded" if any episode
    did, and otherwise "failed"."""


class ImportResult(TypedDict):
    folder: str
    walks: bool
    """In the simulator. If it fell or shook there, `deploy` refuses it."""
    rate: float
    layout: dict[str, Any]
    findings: list[Finding]
    """The mistake in its layout that would mend it, or that none does."""
    warnings: list[str]
    forecast: NotRequired[Forecast]


class BundleResult(TypedDict):
    file: str
    bytes: int
    included: list[str]
    left_out: dict[str, list[str]]
    """Files and folders, under the reason. All names are relative to the bundled folder."""


class AdaptResult(TypedDict):
    grounding: GroundResult
    training: TrainResult


class RunResult(TypedDict):
    """The results of a run's best round."""

    round: int
    grounding: GroundResult
    grounded: Evaluation
    warnings: list[str]
    """Those of `grounded`."""
    further_round: NotRequired[str]
    """Why it took a round beyond `run.rounds`."""
    ungrounded: NotRequired[Evaluation]
    report: NotRequired[str]
