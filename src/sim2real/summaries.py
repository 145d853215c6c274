"""Each command's result, in words."""

from typing import Any

Result = dict[str, Any]


def record(result: Result) -> str:
    return f"Recorded {result['seconds']:g} s to {result['log']}"


def ground(result: Result) -> str:
    if result["method"] == "fields":
        before, after = (result[kind]["field_error"] for kind in ("ungrounded", "grounded"))
        return f"RMS error of the fields on held-out episodes: {before:.4f} before, {after:.4f} after"
    lines = [f"Grounded by the {result['method']} method, on {result['seconds']:.0f} s of driving."]
    lines += [
        f"  {name:<18}{value:8.3f} {result['units'][name]}".rstrip()
        for name, value in result["parameters"].items()
    ]
    lines += ["Error after 2 s, on the held-out stretch:"]
    lines += [
        f"  {label:<8}{_errors(result[kind])}"
        for label, kind in (("before", "ungrounded"), ("after", "grounded"))
    ]
    return "\n".join(lines + result["advice"])


def replay(result: Result) -> str:
    return f"Error after 2 s, over {result['windows']} windows: {_errors(result)}"


def train(result: Result) -> str:
    resumed = f", resumed from step {result['resumed_from_step']:,}" if result["resumed_from_step"] else ""
    return f"Trained to step {result['steps']:,} at {result['steps_per_second']:,.0f} steps/s{resumed}"


def evaluate(result: Result) -> str:
    lines = [f"{_scores(result)}, over {result['episodes']} episodes on the {result['played_on']}"]
    if forecast := result.get("forecast"):
        lines += [
            "Forecast for the real robot (90% intervals): "
            "return {:.1f} to {:.1f}, cost {:.1f} to {:.1f}".format(*forecast["return"], *forecast["cost"]),
            f"{forecast['commands_outside_data']:.1%} of the policy's commands lie outside the recording.",
            *forecast["advice"],
        ]
    return "\n".join(lines)


def check(result: Result) -> str:
    return "The link to the robot is ready" if result["backend"] == "ros" else "The stand-in is ready"


def deploy(result: Result) -> str:
    return "Mean return {return:.1f} and cost {cost:.1f}, over {episodes} episodes".format(**result)


def export(result: Result) -> str:
    return f"Wrote {result['file']}"


def run(result: Result) -> str:
    final = result["grounded"]
    lines = [
        ground(result["grounding"]),
        "",
        f"On the {final['played_on']}, over {final['episodes']} episodes (95% intervals):",
    ]
    labels = {"ungrounded": "without grounding", "grounded": "with grounding"}
    lines += [f"  {label:<19}{_scores(result[kind])}" for kind, label in labels.items() if kind in result]
    return "\n".join([*lines, f"Report: {result['report']}"])


def _errors(errors: Result) -> str:
    return f"{1000 * errors['position_error']:.1f} mm, {errors['heading_error']:.3f} rad"


def _scores(result: Result) -> str:
    def score(name: str) -> str:
        bounds = result[f"{name}_interval"]
        return f"{name} {result[name]:.1f}" + (f" ({bounds[0]:.1f} to {bounds[1]:.1f})" if bounds else "")

    limit = result["cost_limit"]
    verdict = (
        "" if limit is None else f", {'within' if result['cost'] <= limit else 'over'} the limit of {limit:g}"
    )
    return f"{score('return')}, {score('cost')}{verdict}"
