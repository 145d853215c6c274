"""The usual mistakes in a layout, each as the layout that it would make."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sim2real.grounding.findings import Cause
from sim2real.jointed.layouts.layout import Layout, Term
from sim2real.jointed.legged.rig import LeggedRig

_SCALES: dict[str, list[float | tuple[float, ...]]] = {
    "base_velocity": [1.0, 2.0],
    "angular_velocity": [1.0, 0.25, 0.2, 0.0],
    "joint_positions": [1.0],
    "joint_velocities": [1.0, 0.05, 0.1, 0.0],
    "twist": [1.0, (2.0, 2.0, 0.25)],
    "projected_gravity": [1.0, -1.0, 9.81],
    "last_action": [1.0, 0.0, 0.25, 0.5],
}
"""Those of legged_gym, Isaac Lab and MuJoCo Playground."""
_ACTION_FACTORS = (0.25, 0.5, 2.0, 4.0)


class Variant(NamedTuple):
    layout: Layout
    kind: Cause
    words: str
    """What it has in place of the layout's own, to follow "with"."""
    joints: tuple[str, ...] = ()


def variants(layout: Layout, rig: LeggedRig) -> list[Variant]:
    """Each differs from `layout`, and from every other."""
    found: list[Variant] = []
    for each in (*_of_joints(layout, rig), *_of_history(layout), *_of_terms(layout), *_of_actions(layout)):
        if each.layout not in (layout, *(other.layout for other in found)):
            found.append(each)
    return found


def joint_orders(rig: LeggedRig, names: Sequence[str]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Those joints in each order that a tool may have them in, with words for it."""
    tree = rig.tree
    lineages = {
        name: tree.lineage(number)[::-1] for name, number in zip(tree.names, tree.numbers, strict=True)
    }
    in_the_model = tuple(name for name in rig.model_tree.names if name in names)
    yield "the joints in the order of robot.joints", tuple(name for name in tree.names if name in names)
    yield "the joints in the model's order", in_the_model
    for ranked in (in_the_model, sorted(names)):
        by_depth = tuple(sorted(ranked, key=lambda name: len(lineages[name])))
        yield "the joints level by level, as Isaac Lab has them", by_depth
    legs = [[name for name in leg if name in names] for leg in rig.legs]
    if len(set(map(len, legs))) == 1 and len(legs) <= 4:
        for exchanged in itertools.permutations(legs):
            new = dict(zip(itertools.chain(*legs), itertools.chain(*exchanged), strict=True))
            yield "the legs in another order", tuple(new.get(name, name) for name in names)


def reordered(layout: Layout, joints: tuple[str, ...], words: str) -> Iterator[Variant]:
    """The stance may have been given by name, or in the policy's own order."""
    moved = tuple(old for old, new in zip(layout.joints, joints, strict=True) if old != new)
    renamed = dict(zip(layout.joints, joints, strict=True))
    terms = tuple(
        term.model_copy(update={"joints": tuple(renamed.get(name, name) for name in term.joints)})
        for term in layout.observation
    )
    by_name = layout.changed(joints=joints, observation=terms)
    words = f"{words} ({', '.join(joints)})"
    yield Variant(by_name, "joint_order", words, moved)
    stance = {renamed.get(name, name): position for name, position in layout.stance.items()}
    yield Variant(by_name.changed(stance=stance), "joint_order", words, moved)


def rescaled(layout: Layout, factor: float) -> Variant:
    scales = factor * np.array(layout.action_scale)
    scale = tuple(scales.tolist()) if scales.ndim else float(scales)
    return Variant(
        layout.changed(action_scale=scale), "action", f"an action_scale that is {factor:.2g} times as great"
    )


def _of_joints(layout: Layout, rig: LeggedRig) -> Iterator[Variant]:
    for words, joints in joint_orders(rig, layout.joints):
        if joints != layout.joints:
            yield from reordered(layout, joints, words)


def _of_history(layout: Layout) -> Iterator[Variant]:
    if layout.depth == 1:
        return
    groupings = ("term", "frame") if len({term.history for term in layout.observation}) == 1 else ("term",)
    for order, grouping in itertools.product(("oldest_first", "newest_first"), groupings):
        words = f"its history {order.replace('_', ' ')}, and grouped by {grouping}"
        yield Variant(layout.changed(history_order=order, history_by=grouping), "history", words)


def _of_terms(layout: Layout) -> Iterator[Variant]:
    terms = layout.observation
    for term in terms:
        for scale in _SCALES.get(term.term, []):
            if (np.array(term.scale) != scale).any():
                yield Variant(
                    layout.with_term(term, scale=scale), "observation", f"{term.term} scaled by {scale}"
                )
        if term.term == "joint_positions":
            words = f"joint_positions counted from {'the stance' if term.absolute else 'zero'}"
            yield Variant(layout.with_term(term, absolute=not term.absolute), "observation", words)
        if term.term == "orientation":
            order = "xyzw" if term.order == "wxyz" else "wxyz"
            yield Variant(layout.with_term(term, order=order), "observation", f"the orientation as {order}")
    for first, second in itertools.permutations(range(len(terms)), 2):
        moved = list(terms)
        moved.insert(second, moved.pop(first))
        yield _with_terms(layout, moved)
        if first < second:
            swapped = list(terms)
            swapped[first], swapped[second] = terms[second], terms[first]
            yield _with_terms(layout, swapped)


def _with_terms(layout: Layout, terms: list[Term]) -> Variant:
    words = f"its terms in the order {', '.join(term.term for term in terms)}"
    return Variant(layout.changed(observation=tuple(terms)), "observation", words)


def _of_actions(layout: Layout) -> Iterator[Variant]:
    for factor in _ACTION_FACTORS:
        yield rescaled(layout, factor)
    if layout.action_offset is None:
        nothing = (0.0,) * len(layout.joints)
        yield Variant(layout.changed(action_offset=nothing), "action", "no stance added to the actions")
    else:
        yield Variant(layout.changed(action_offset=None), "action", "the stance added to the actions")
    if layout.action_clip > 1:
        yield Variant(layout.changed(action_clip=1.0), "action", "the actions clipped to 1")
