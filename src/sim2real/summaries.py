"""Each command's result, in words."""

from collections.abc import Mapping
from typing import Any

from sim2real.core.figures import decimals_of_cost
from sim2real.grounding import joint_table
from sim2real.grounding.findings import Diagnosis
from sim2real.grounding.results import Errors, GroundResult, forecast_in_words, in_words
from sim2real.pipeline.results import (
    AdaptResult,
    BundleResult,
    CheckResult,
    DeployResult,
    DoctorResult,
    Evaluation,
    ImportResult,
    InitResult,
    MeanScores,
    ModelResult,
    RecordResult,
    RunResult,
    SeedsResult,
    TrainResult,
)

_DOES_NOT_WALK = "It does not walk in the simulator."
_LISTED = 10  # failed trips, or files that a bundle left out for one reason


def record(result: RecordResult) -> str:
    return f"Recorded {result['seconds']:g} s to {result['log']}"


def ground(result: GroundResult) -> str:
    lines = [f"Grounded by the {result['method']} method, on {result['seconds']:.0f} s of recording."]
    lines += _by_joint(result)
    lines += [
        f"  {name:<18}{value:8.3f} {result['units'][name]:<7}{result['meanings'][name]}"
        for name, value in (result["parameters"] | result.get("sensors", {})).items()
    ]
    lines += [
        "Replay error on the held-out stretch:",
        f"  before  {in_words(result['ungrounded'])}",
        f"  after   {in_words(result['grounded'])}",
    ]
    lines += [
        f"The {name} simulator follows the model to within {in_words(errors)}."
        for name, errors in result.get("following", {}).items()
    ]
    lines += [*result["advice"], f"Verdict: {result['verdict']}", *_warnings(result["warnings"])]
    return "\n".join(lines)


def _by_joint(result: GroundResult) -> list[str]:
    """A column for each, in tables that fit a terminal."""
    joints = list(result.get("joints", {}))
    rows = list(joint_table.rows(result))
    cells = [cell for row in rows for cell in (*row.numbers, *row.intervals)]
    width = 2 + max(map(len, ["", *joints, *cells]))
    count = max(1, 100 // width)
    lines = []
    for first in range(0, len(joints), count):

        def line(heading: str, cells: list[str], first: int = first) -> str:
            return f"  {heading:<22}" + "".join(cell.rjust(width) for cell in cells[first : first + count])

        lines.append(line("", joints))
        for row in rows:
            lines.append(line(f"{row.name:<14}{row.unit}", row.numbers))
            if any(row.intervals):
                lines.append(line("", row.intervals))
    return [*lines, joint_table.LEGEND] if "intervals" in result else lines


def export_model(result: ModelResult) -> str:
    lines = [f"Wrote {result['file']}, and each actuator's parameters to {result['table']}"]
    lines.append(f"For mjlab, {result['actuators']} has them with their spread.")
    if result["lacks"]:
        lines.append(f"The MJCF lacks these of the grounding: {', '.join(result['lacks'])}.")
    errors = (in_words(result[key]) for key in ("exported", "grounded", "ungrounded"))
    lines.append(
        "Replay error on the held-out stretch: {} as exported, {} whole, {} ungrounded.".format(*errors)
    )
    return "\n".join(lines + _warnings(result["warnings"]))


def replay(result: Errors) -> str:
    return f"Replay error over {result['windows']} windows: {in_words(result)}"


def train(result: TrainResult) -> str:
    resumed = f", resumed from step {result['resumed_from_step']:,}" if result["resumed_from_step"] else ""
    line = f"Trained to step {result['steps']:,} at {result['steps_per_second']:,.0f} steps/s{resumed}"
    if "success_rate" in result:
        line += f". It succeeds in {result['success_rate']:.0%} of its episodes"
    return "\n".join([line, *_warnings(result["warnings"])])


def seeds(result: SeedsResult) -> str:
    lines = []
    places = decimals_of_cost(result["cost_limit"])
    for each in result["seeds"]:
        best = ", the best" if each["seed"] == result["best_seed"] else ""
        lines.append(
            f"Seed {each['seed']}: return {each['return']:.1f}, cost {each['cost']:.{places}f}{best}"
        )
        lines += _warnings(each["warnings"])
    together = f"Over {len(result['seeds'])} seeds, in the simulator (95% intervals): {_scores(result)}"
    return "\n".join([*lines, together, f"Report: {result['report']}"])


def evaluate(result: Evaluation) -> str:
    lines = [f"{_scores(result)}, over {_episodes(result)} on the {result['played_on']}"]
    lines += _details(result)
    if result.get("guard_share", 0) >= 0.0005:
        lines.append(f"The guard changed {result['guard_share']:.1%} of the commands.")
    forecast = result.get("forecast")
    if forecast:
        lines.append(forecast_in_words(forecast))
        if "declined" not in forecast:
            outside = forecast["commands_outside_data"]
            lines.append(f"{outside:.1%} of the policy's commands lie outside the recording.")
        lines += forecast.get("advice", [])
    return "\n".join(lines + _warnings(result["warnings"]))


def check(result: CheckResult) -> str:
    ready = "The stand-in is ready" if result["backend"] == "standin" else "The link to the robot is ready"
    return "\n".join([*result["facts"], *_warnings(result["warnings"]), ready])


def doctor(result: DoctorResult) -> str:
    lines = [f"{name:<18}{found}" for name, found in result["found"].items()]
    test = result["self_test"]
    if not test:
        return "\n".join([*lines, "There is no self-test without torch."])
    passed = (
        "The self-test passed on {device}: {steps_per_second:,.0f} steps/s of planar training, "
        "in which the return rose from {return_before:.1f} to {return_after:.1f}."
    )
    return "\n".join([*lines, passed.format(**test)])


def deploy(result: DeployResult) -> str:
    scores = f"Mean return {result['return']:.1f} and cost {result['cost']:.1f}"
    lines = [f"{scores}, over {_episodes(result)} on the {result['played_on']}"]
    if "outcome" in result:
        words = "It {outcome}." if "success_rate" in result else "Its last trip: {outcome}"
        lines.append(words.format(**result))
    elif "success_rate" in result:
        lines.append(f"It succeeded in {result['success_rate']:.0%} of them.")
    return "\n".join(lines + ([f"Its log is {result['log']}"] if result["log"] else []))


def switch(result: Mapping[str, Any]) -> str:
    return (
        f"The guard is enabled: {result['status']}"
        if result["enabled"]
        else "The guard has stopped the robot"
    )


def adapt(result: AdaptResult) -> str:
    return "\n".join([ground(result["grounding"]), train(result["training"])])


def init(result: InitResult) -> str:
    guesses = f"These are guesses, so check them first: {', '.join(result['guessed'])}"
    return "\n".join(
        [f"Wrote {', '.join([result['file'], *result['beside']])}", *([guesses] if result["guessed"] else [])]
    )


def import_policy(result: ImportResult) -> str:
    layout = result["layout"]
    terms = ", ".join(term["term"] for term in layout["observation"])
    lines = [
        f"Imported into {result['folder']}. It moves {len(layout['joints'])} joints at {result['rate']:g} "
        f"Hz, and sees {terms}.",
        "It walks in a short trial in the simulator." if result["walks"] else _DOES_NOT_WALK,
    ]
    if "forecast" in result:
        lines += [forecast_in_words(result["forecast"]), *result["forecast"]["advice"]]
    return "\n".join(lines + _warnings(result["warnings"]))


def diagnose(result: Diagnosis) -> str:
    causes = [
        f"{rank}. {each['kind']}: {each['sentence']}" for rank, each in enumerate(result["findings"], 1)
    ]
    return "\n".join([result["run"], *(causes or ["No mistake was found."]), *result["untested"]])


def export(result: Mapping[str, Any]) -> str:
    return f"Wrote {result['file']}"


def report(result: Mapping[str, Any]) -> str:
    return "\n".join([export(result), *_warnings(result["warnings"])])


def bundle(result: BundleResult) -> str:
    count = len(result["included"])
    files = "1 file" if count == 1 else f"{count} files"
    lines = [f"Wrote {result['file']} ({result['bytes'] / 1e6:.2f} MB), with {files} and the versions."]
    for reason, names in result["left_out"].items():
        lines.append(f"Left out ({reason}):")
        lines += [f"  {name}" for name in names[:_LISTED]]
        if len(names) > _LISTED:
            lines.append(f"  and {len(names) - _LISTED} more, which its bundle.json lists")
    if not any(name.endswith("recording.json") for name in result["included"]):
        lines.append("It holds no recording. To attach one, bundle the folder that holds both.")
    lines.append("Look through it before you share it: a config may hold paths, addresses or passwords.")
    lines.append("In your report, also paste the command that you ran and all that it printed.")
    return "\n".join(lines)


def run(result: RunResult) -> str:
    final = result["grounded"]
    lines = [ground(result["grounding"]), ""]
    if "further_round" in result:
        lines.append(
            f"It took a further round, since {result['further_round']}. Round {result['round']} was best."
        )
    forecast = final.get("forecast")
    if forecast:
        lines.append(forecast_in_words(forecast))
    lines += _warnings([text for text in result["warnings"] if text not in result["grounding"]["warnings"]])
    place = f"On the {final['played_on']}"
    if "ungrounded" in result and final["played_on"] == "simulator":
        place = "Each on its own simulator, so not to be compared"
    lines.append(f"{place}, over {_episodes(final)} (95% intervals):")
    if "ungrounded" in result:
        lines.append(f"  without grounding  {_scores(result['ungrounded'])}")
    lines.append(f"  with grounding     {_scores(final)}")
    return "\n".join([*lines, *_details(final), f"Report: {result['report']}"])


def _details(result: Evaluation) -> list[str]:
    limits = result.get("cost_limits", {})
    lines = [
        f"  {name}: cost {cost:.{decimals_of_cost(limits[name])}f}, {_against(cost, limits[name])}"
        for name, cost in result.get("costs", {}).items()
    ]
    return lines + _trips(result) + _reaching(result) + _walking(result) + _racing(result)


def _reaching(result: Evaluation) -> list[str]:
    error = result.get("rest_error")
    seconds = result.get("arrival_seconds")
    if error is None:
        return []
    arrives = f", and arrives in {seconds:.2f} s" if seconds else ""
    return [f"The tool rests {1000 * error:.1f} mm from its target{arrives}."]


def _racing(result: Evaluation) -> list[str]:
    if "crashes" not in result:
        return []
    seconds = result["lap_seconds"]
    pace = f"A lap took {seconds:.2f} s" if seconds else "It finished no lap"
    crashes = round(result["crashes"])
    return [f"{pace}, and it crashed {crashes} time{'' if crashes == 1 else 's'}."]


def _walking(result: Evaluation) -> list[str]:
    if "fall_rate" not in result:
        return []
    tracking = (
        "It fell in {fall_rate:.0%} of them. Its speed was off by {speed_error:.2f} m/s, "
        "and its yaw rate by {yaw_rate_error:.2f} rad/s (RMS)."
    )
    gait = "Its feet lifted by {foot_lift:.3f} m, and slipped at {foot_slip:.2f} m/s."
    has_stepped = result["gait"]["foot_lift"] > 0
    return [tracking.format(**result), *([gait.format(**result["gait"])] if has_stepped else [])]


def _trips(result: Evaluation) -> list[str]:
    if "trips" not in result:
        return [f"It succeeded in {result['success_rate']:.0%} of them."] if "success_rate" in result else []
    trips = result["trips"]
    seconds = result["seconds_to_goal"]
    failed = [trip for trip in trips if trip["outcome"] != "arrived"]
    time = "" if seconds is None else f", in {seconds:.1f} s on average"
    lines = [f"It arrived in {len(trips) - len(failed)} of {len(trips)} trips{time}."]
    lines += [
        "  {world}: {outcome}, at ({end[0]:.1f}, {end[1]:.1f})".format(**each) for each in failed[:_LISTED]
    ]
    if len(failed) > _LISTED:
        lines.append(f"  and {len(failed) - _LISTED} more")
    return lines


def _episodes(result: Evaluation | DeployResult) -> str:
    count = result["episodes"]
    return "1 episode" if count == 1 else f"{count} episodes"


def _warnings(sentences: list[str]) -> list[str]:
    return [f"Warning: {sentence}" for sentence in sentences]


def _scores(result: MeanScores) -> str:
    def score(mean: float, bounds: list[float] | None, places: int = 1) -> str:
        return f"{mean:.{places}f}" + (
            f" ({bounds[0]:.{places}f} to {bounds[1]:.{places}f})" if bounds else ""
        )

    text = f"return {score(result['return'], result['return_interval'])}"
    text += f", cost {score(result['cost'], result['cost_interval'], decimals_of_cost(result['cost_limit']))}"
    limit = result["cost_limit"]
    if limit is not None:
        text += f", {_against(result['cost'], limit)}"
    return text


def _against(cost: float, limit: float) -> str:
    return f"{'within' if cost <= limit else 'over'} the limit of {limit:g}"
