"""Derive a robot's tree from whichever kind of model its config names."""

from sim2real.core.errors import InputError
from sim2real.jointed.model import urdf
from sim2real.jointed.model.stored import is_a_policy, tree_from_plain
from sim2real.jointed.model.tree import Tree
from sim2real.jointed.spec import JointedSpec
from sim2real.models import files


def read_tree(robot: JointedSpec) -> Tree:
    """The whole model, in its own signs and zeros. Only an MJCF needs MuJoCo to be read."""
    if not robot.model:
        return Tree.of_servos(robot.joints)
    if is_a_policy(robot.model):
        from sim2real.runs.policy import Policy  # which is slow to import

        return tree_from_plain(Policy(robot.model).metadata.get("tree", {}))
    if files.is_mjcf(robot.model):
        from sim2real.jointed.model.mjcf.tree import tree_of

        tree = tree_of(robot.model, robot.joints, floats=robot.base == "floating")
    else:
        tree = urdf.tree_of(files.read(robot.model, robot.arguments), robot.model)
    if not tree.names:
        raise InputError(f"{robot.model} has no joint that turns or slides")
    return tree
