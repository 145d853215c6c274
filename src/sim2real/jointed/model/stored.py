"""A tree as plain data, to be stored with a policy. It survives JSON bit for bit."""

from pathlib import Path
from typing import Any

import numpy as np

from sim2real.core.errors import InputError
from sim2real.jointed.model.parts import Body, Frame, Joint, Mechanism, Solid
from sim2real.jointed.model.tree import Tree
from sim2real.models.description import Mass


def is_a_policy(model: Path) -> bool:
    """Whether a policy's file stands in for the model's, with the tree that it stores."""
    return model.suffix == ".onnx"


def tree_to_plain(tree: Tree) -> dict[str, Any]:
    """Dicts, lists, strings and finite numbers. A joint's defaults, such as no limit, are left out."""
    return {
        "bodies": [_plain(body) for body in tree.bodies],
        "frames": {name: _plain(frame) for name, frame in tree.frames.items()},
        "base": _plain(tree.base),
        "names": list(tree.names),
        "trunk": _plain(tree.trunk),
        "root": tree.root.tolist(),
        "gravity": tree.gravity.tolist(),
        "timestep": tree.timestep,
        "mechanisms": _plain(tree.mechanisms),
        "keyframes": tree.keyframes,
    }


def tree_from_plain(plain: dict[str, Any]) -> Tree:
    """The tree that `tree_to_plain` was given."""
    try:
        return Tree(
            bodies=tuple(_body(body) for body in plain["bodies"]),
            frames={name: _frame(frame) for name, frame in plain["frames"].items()},
            base=tuple(_solid(solid) for solid in plain["base"]),
            names=tuple(plain["names"]),
            trunk=_mass(plain["trunk"]),
            root=np.array(plain["root"]),
            gravity=np.array(plain["gravity"]),
            timestep=plain["timestep"],
            mechanisms=tuple(Mechanism(each["kind"], tuple(each["joints"])) for each in plain["mechanisms"]),
            keyframes=plain["keyframes"],
        )
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"the stored model is damaged, or is from a later release: {error!r}") from error


def _plain(value: Any) -> Any:
    if isinstance(value, Joint):
        usual = Joint._field_defaults
        return {key: _plain(each) for key, each in value._asdict().items() if each != usual.get(key)}
    if hasattr(value, "_asdict"):
        return {key: _plain(each) for key, each in value._asdict().items()}
    if isinstance(value, tuple):
        return [_plain(each) for each in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return value


def _body(plain: dict[str, Any]) -> Body:
    return Body(
        joint=Joint(**plain["joint"]),
        parent=plain["parent"],
        origin=np.array(plain["origin"]),
        axis=np.array(plain["axis"]),
        mass=_mass(plain["mass"]),
        solids=tuple(_solid(solid) for solid in plain["solids"]),
        place=np.array(plain["place"]),
        compensated=_mass(plain["compensated"]),
        has_bone=plain["has_bone"],
    )


def _frame(plain: dict[str, Any]) -> Frame:
    return Frame(plain["body"], np.array(plain["place"]))


def _solid(plain: dict[str, Any]) -> Solid:
    return Solid(plain["kind"], np.array(plain["size"]), np.array(plain["place"]))


def _mass(plain: dict[str, Any]) -> Mass:
    return Mass(plain["kilograms"], np.array(plain["centre"]), np.array(plain["inertia"]))
