"""A layout, in the properties that mjlab gives its ONNX exports."""

import math
from collections.abc import Iterable

import numpy as np

from sim2real.integrations.policies.descriptions import NAMES
from sim2real.jointed.layouts.adapter import Adapter
from sim2real.jointed.legged.rig import LeggedRig


def properties(adapter: Adapter, rig: LeggedRig) -> dict[str, str]:
    """The properties of the adapter's layout; or none, unless they can say all of it."""
    if rig.wheels.any() or not _is_as_mjlabs(adapter, rig):
        return {}
    layout = adapter.layout
    terms = layout.observation
    return {
        "joint_names": ",".join(layout.joints),
        "joint_stiffness": _listed(rig.tree.column("stiffness")[adapter.joints]),
        "joint_damping": _listed(rig.tree.column("damping")[adapter.joints]),
        "default_joint_pos": _listed(adapter.models_stance[adapter.joints]),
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


def _is_as_mjlabs(adapter: Adapter, rig: LeggedRig) -> bool:
    """Whether the layout agrees with all that the properties leave unsaid."""
    layout = adapter.layout
    history = (layout.history_order, layout.history_by, layout.history_start)
    has_its_history = layout.depth == 1 or history == ("oldest_first", "term", "first")
    has_its_terms = all(
        term.term in NAMES and not term.absolute and term.joints in ((), layout.joints)
        for term in layout.observation
    )
    adds_its_stance = np.allclose(adapter.models_stance[adapter.joints], adapter.offset)
    limits = np.transpose([rig.model_tree.joints[name].limits for name in layout.joints])
    keeps_its_travel = np.allclose(limits.clip(*adapter.target_ranges), limits)
    return has_its_history and has_its_terms and adds_its_stance and keeps_its_travel


def _listed(entries: Iterable[object]) -> str:
    return ",".join(";".join(f"{number:g}" for number in np.ravel(entry)) for entry in entries)  # type: ignore[call-overload]
