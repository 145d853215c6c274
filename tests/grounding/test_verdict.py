"""Held-out validation, the shared rules, and how findings are stored."""

import numpy as np
import pytest

from sim2real.grounding.findings import finding
from sim2real.grounding.grounding import GROUNDING, Grounding
from sim2real.grounding.validation import held_out_from, is_consistent, split, validate
from sim2real.grounding.verdict import Bound, Criteria, judge

CRITERIA = Criteria("joint_error", "Record more.", "Look for a hand.", "Check the clocks.")


def scored(ungrounded, grounded):
    return {"ungrounded": {"joint_error": ungrounded}, "grounded": {"joint_error": grounded}}


def test_the_end_is_held_out_and_a_window_across_the_boundary_is_not_used():
    starts = np.arange(10) / 2
    masks = split(starts, starts + 1, held_out_from(starts, share=0.2))
    assert starts[masks.training].tolist() == [0, 0.5, 1, 1.5, 2, 2.5, 3]
    assert starts[masks.held_out].tolist() == [4, 4.5]


def test_both_replays_are_scored_and_lively_windows_are_kept():
    real = np.array([0, 5, 0, 3, 0, 4])[:, None, None] * np.array([[0.0], [1.0]])
    validation = validate(real, real + 2, real - 1, lambda a, b: {"error": abs(a - b).mean()}, shown=2)
    assert (validation["ungrounded"], validation["grounded"]) == ({"error": 2}, {"error": 1})
    ends = {name: paths[:, -1, 0].tolist() for name, paths in validation["paths"].items()}
    assert ends == {"real": [5, 4], "ungrounded": [7, 6], "grounded": [4, 3]}


@pytest.mark.parametrize(
    ("gains", "expected"), [([1, 2, 1, 0], True), ([100, 0, 0, 0, 0, 0], False), ([1, 1, 1], False)]
)
def test_a_gain_must_show_across_the_log(gains, expected):
    assert is_consistent(np.array(gains, float)) == expected


@pytest.mark.parametrize(
    ("evidence", "kinds"),
    [
        ({"validation": scored(0.1, 0.094)}, []),
        ({"validation": scored(0.1, 0.096)}, ["no_improvement"]),
        ({"validation": scored(0.1, 0.096), "motion": 3.3}, []),
        ({"validation": scored(0.1, 0.096), "motion": 3.1}, ["no_improvement"]),
        ({"validation": scored(0.1, np.nan)}, ["no_improvement"]),
        ({"unexplained": np.nan}, ["unexplained"]),
        ({"unexplained": 0.34}, []),
        ({"unexplained": 0.36}, ["unexplained"]),
        ({"bounds": [Bound("delay", 0.56, "high", 0.6, 0.03, "s")]}, []),
        ({"bounds": [Bound("delay", 0.58, "high", 0.6, 0.03, "s")]}, ["at_bound"]),
    ],
)
def test_each_rule_finds_what_lies_beyond_its_threshold(evidence, kinds):
    findings = judge(CRITERIA, **{"validation": scored(0.1, 0.01)} | evidence)
    assert [each["kind"] for each in findings] == kinds


def test_a_finding_says_what_is_wrong_and_then_the_robots_own_remedy():
    (found,) = judge(CRITERIA, scored(1, 0), bounds=[Bound("gain", 0.2, "low", 0.2, 0.01, "")])
    assert found["sentence"] == "The fit's gain sits at its least possible value, 0.2. Check the clocks."


def grounding_with(**fields):
    return Grounding(
        method="none",
        fitted_for={},
        forward=None,
        inverses={},
        coverage=np.zeros(1),
        validation=scored(1, 0),
        **fields,
    )


def test_a_finding_keeps_its_kind_in_a_file_whatever_its_words(tmp_path):
    sound = grounding_with()
    findings = [finding("zero", "It is bent.", "elbow"), finding("unexplained", "See robot.signs.")]
    sound.with_findings(findings[:1]).with_findings(findings[1:]).save(tmp_path)
    loaded = Grounding.load(tmp_path, {}, {})
    assert loaded.findings == findings
    assert (loaded.verdict, loaded.warnings) == ("doubtful", ["It is bent.", "See robot.signs."])
    assert (sound.verdict, sound.identity) == ("good", loaded.identity)


def test_a_file_with_only_sentences_still_tells_its_miscalibrations(tmp_path):
    kinds = {
        "elbow counts the other way. Set robot.signs.elbow to -1, and ground again.": "sign",
        "The zero of hip seems +0.60 rad off. Measure it, or set robot.zeros.hip to 0.60": "zero",
        "The first contact in this log failed, and the model has not changed since: …": "first_contact",
        "On the held-out stretch the model misses 40% of the motion.": "other",
    }
    grounding_with(warnings=list(kinds)).save(tmp_path)
    assert "findings" not in GROUNDING.load(tmp_path / "grounding.pkl")
    assert {each["sentence"]: each["kind"] for each in Grounding.load(tmp_path, {}, {}).findings} == kinds
