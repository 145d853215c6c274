"""A tree from whichever kind of file."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from sim2real.core.errors import InputError
from sim2real.jointed.model import urdf
from sim2real.jointed.model.tree import Joint, Tree
from sim2real.models import files, markup


def read_tree(path: Path, arguments: Mapping[str, object]) -> Tree:
    """`arguments` are for a xacro."""
    if not path.is_file():
        raise InputError(f"there is no {path}; if it has moved, give --set robot.model=PATH")
    if markup.tree(path.read_bytes(), str(path)).tag == "mujoco":
        from sim2real.jointed.model import mjcf

        tree = mjcf.tree_of(path)
    else:
        tree = urdf.tree_of(files.read(path, arguments), path)
    if not tree.names:
        raise InputError(f"{path} has no joint that turns or slides")
    joints = {body.joint.name: body.joint for body in tree.bodies}
    return replace(
        tree, bodies=tuple(body._replace(joint=_led(body.joint, joints, path)) for body in tree.bodies)
    )


def _led(joint: Joint, joints: Mapping[str, Joint], path: Path) -> Joint:
    """A mimic of a mimic follows the first leader."""
    for _ in joints:
        if not joint.leader or (joint.leader in joints and not joints[joint.leader].leader):
            return joint
        if leader := joints.get(joint.leader):
            multiplier = joint.multiplier * leader.multiplier
            offset = joint.multiplier * leader.offset + joint.offset
            joint = joint._replace(leader=leader.leader, multiplier=multiplier, offset=offset)
    raise InputError(f"in {path}, {joint.name} mimics {joint.leader}, which is no joint that moves by itself")
