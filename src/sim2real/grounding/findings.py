"""A reason to doubt a grounding or a policy, as data. The command line imports this, so it imports little."""

from typing import Literal

from typing_extensions import TypedDict

Cause = Literal[
    "joint_order",
    "sign",
    "zero",
    "gains",
    "delay",
    "rate",
    "imu",
    "observation",
    "history",
    "action",
    "weak_motor",
    "load",
]
"""Why a policy fails on a robot."""

Kind = Literal[
    Cause,
    "fails_in_simulation",
    "no_improvement",
    "unexplained",
    "at_bound",
    "first_contact",
    "too_steady",
    "cannot_follow",
    "suspicious_log",
    "other",
]

MISCALIBRATIONS: tuple[Kind, ...] = ("sign", "zero", "first_contact")
"""The kinds that say that the config does not describe the robot, so that the guard cannot keep it safe."""


class Finding(TypedDict):
    kind: Kind
    sentence: str
    """What is wrong and what to do about it, for the user."""
    joints: list[str]
    """Those that it is about, if it is about any in particular."""


class Diagnosis(TypedDict):
    findings: list[Finding]
    """The likeliest cause first."""
    run: str
    """How it went, in a sentence."""
    untested: list[str]
    """What the log cannot tell."""


def finding(kind: Kind, sentence: str, *joints: str) -> Finding:
    return {"kind": kind, "sentence": sentence, "joints": list(joints)}


def fails_in_simulation(findings: list[Finding]) -> bool:
    """Whether an import fell or shook in its trial. The first finding then says why."""
    return any(each["kind"] == "fails_in_simulation" for each in findings)
