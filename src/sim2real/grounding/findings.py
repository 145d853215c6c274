"""A reason to doubt a grounding, as data. The command line imports this, so it imports next to nothing."""

from typing import Literal

from typing_extensions import TypedDict

Kind = Literal[
    "no_improvement",
    "unexplained",
    "at_bound",
    "sign",
    "zero",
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


def finding(kind: Kind, sentence: str, *joints: str) -> Finding:
    return {"kind": kind, "sentence": sentence, "joints": list(joints)}
