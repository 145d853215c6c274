"""A layout, in the properties that mjlab gives its ONNX exports."""

import math
from collections.abc import Iterable

import numpy as np

from sim2real.integrations.policies.descriptions import NAMES
from sim2real.jointed.layouts.adapter import Adapter
from sim2real.jointed.legged.rig import LeggedRig


def properties(adapter: Adapter, rig: LeggedRig) -> dict[str, str]:
    """Nothing, unless those can say all of it."""
    layout = adapter.layout
    terms = layout.observation
    stance = np.array(
        [layout.stance.get(name, at) for name, at in zip(layout.joints, adapter.offset, strict=True)]
    )
    has_mjlabs_history = layout.depth == 1 or (layout.history_order, layout.history_by) == (
        "oldest_first",
        "term",
    )
    has_mjlabs_terms = all(
        term.term in NAMES and not term.absolute and term.joints in ((), layout.joints) for term in terms
    )
    if (
        not (has_mjlabs_history and has_mjlabs_terms and np.allclose(stance, adapter.offset))
        or rig.wheels.any()
    ):
        return {}
    return {
        "joint_names": ",".join(layout.joints),
        "joint_stiffness": _listed(rig.tree.column("stiffness")[adapter.joints]),
        "joint_damping": _listed(rig.tree.column("damping")[adapter.joints]),
        "default_joint_pos": _listed(stance),
        "command_names": "twist",
        "observation_names": ",".join(NAMES[term.term][0] for term in terms),
        "observation_terms_scale": _listed(term.scale for term in terms),
        "observation_terms_flatten_history_dim": _listed(1 for _ in terms),
        "observation_terms_history_length": _listed(
            0 if term.history == 1 else term.history for term in terms
        ),
        "observation_terms_clip": _listed(term.clip or (-math.inf, math.inf) for term in terms),
        "action_scale": _listed(adapter.scale),
    }


def _listed(entries: Iterable[object]) -> str:
    return ",".join(";".join(f"{number:g}" for number in np.ravel(entry)) for entry in entries)  # type: ignore[call-overload]
