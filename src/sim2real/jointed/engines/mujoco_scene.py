"""Attach a rig's table, objects and floors to the user's `MjSpec`."""

import math
from typing import Any

import mujoco
import numpy as np

from sim2real.core.errors import InputError
from sim2real.jointed.model.mjcf import editing, topology
from sim2real.jointed.model.notices import tell
from sim2real.jointed.rig import JointRig
from sim2real.jointed.rotations import UPRIGHT

_CONTACT_FIELDS = ("condim", "solref", "solimp", "margin", "gap")
_MASK_BITS = 31
_GRIPPED = (0.98, 0.995, 0.001)


def floor_name(foot: int) -> str:
    """The name of the plane under one of a rig's feet."""
    return f"floor of foot {foot}"


def object_name(number: int) -> str:
    """The name of the free joint of one of a rig's objects."""
    return f"free object {number}"


class SceneEditor:
    """What a robot touches, besides itself. Its own contacts stay as its model has them.

    A fixed robot keeps the fixtures in its file, and a floating one has our floor in their place. Our geoms
    use bits of `contype` and `conaffinity` that the file does not.
    """

    def __init__(self, spec: Any, model: Any, rig: JointRig) -> None:
        """`spec` must still have the ids of its compiled `model`."""
        self._spec = spec
        self._rig = rig
        self._floats = rig.spec.base == "floating"
        is_robots = topology.robot_bodies(model)
        is_solid = topology.colliding_geoms(model)
        carriers = topology.carriers_of(model, list(rig.tree.joints))
        self._fixtures = [geom for geom in spec.geoms if not is_robots[model.geom_bodyid[geom.id]]]
        self._solids = [
            (geom, carriers[model.geom_bodyid[geom.id]])
            for geom in spec.geoms
            if is_robots[model.geom_bodyid[geom.id]] and is_solid[geom.id]
        ]
        """The robot's geoms that collide, each with the joint of its link in the tree."""
        self._strangers = [body for body in spec.worldbody.bodies if self._is_left_out(model, body.id)]
        used = int(np.bitwise_or.reduce([0, *model.geom_contype, *model.geom_conaffinity]))
        self._free_bits = [1 << bit for bit in range(_MASK_BITS) if not used >> bit & 1]
        self._floor: dict[str, Any] = {}

    def clear(self) -> None:
        """Take out what else the file has that moves; and for a floating robot, all of its scene."""
        if self._floats:
            self._adopt_floor()
            for geom in self._fixtures:
                if geom.parent.name == "world":
                    geom.contype = 0
                    geom.conaffinity = 0
            self._fixtures = []
        else:
            loose = [geom for body in self._strangers for geom in body.find_all("geom")]
            self._fixtures = [geom for geom in self._fixtures if geom not in loose]
            if self._strangers:
                names = ", ".join(body.name or "one with no name" for body in self._strangers)
                tell(f"the loose bodies in {self._rig.spec.model} are left out of the simulator: {names}")
        for body in self._strangers:
            self._spec.delete(body)

    def furnish(self) -> None:
        """Add the floors, or the table and the objects."""
        if self._rig.feet:
            self._add_floors()
        elif self._rig.objects:
            self._add_objects()
        self._mute_idle_geoms()

    def _is_left_out(self, model: Any, root: int) -> bool:
        """Whether a child of the world is. One that an equality or a tendon ties to an arm is kept."""
        if root in topology.robot_roots(model):
            return False
        if self._floats:
            return True
        ties = [topology.tied_bodies(model, each) for each in range(model.neq) if model.eq_active0[each]]
        ties += [topology.tendon_bodies(model, each) for each in range(model.ntendon)]
        is_tied = any(root in model.body_rootid[bodies] for bodies in ties)
        return root in model.body_rootid[model.jnt_bodyid] and not is_tied

    def _adopt_floor(self) -> None:
        """Keep the softness of the file's floor, and that of each pair which a link has with its scene."""
        colliding = [geom for geom in self._fixtures if geom.contype or geom.conaffinity]
        planes = [geom for geom in colliding if geom.type == mujoco.mjtGeom.mjGEOM_PLANE]
        if planes:
            fields = (*_CONTACT_FIELDS, "priority")
            self._floor = {field: np.copy(getattr(planes[0], field))[()] for field in fields}
        if len(colliding) > len(planes[:1]):
            tell(
                f"the scenery in {self._rig.spec.model} is left out of the simulator, which has a flat floor"
            )
        fixtures = {geom.name for geom in self._fixtures}
        for pair in list(self._spec.pairs):
            names = {pair.geomname1, pair.geomname2}
            if names & fixtures:
                for geom in map(self._spec.geom, names - fixtures):
                    for field in _CONTACT_FIELDS:
                        setattr(geom, field, getattr(pair, field))
                    geom.priority = self._floor.get("priority", 0) + 1
                self._spec.delete(pair)

    def _add_floors(self) -> None:
        """Each foot has a floor of its own that can be raised, which is far cheaper than a height field."""
        rig = self._rig
        feet = [rig.tree.bodies[foot.body].joint.name for foot in rig.feet]
        self._add_bones([name for name in rig.tree.joints if name in feet or not rig.tree.timestep])
        common_bit = self._take_bit()
        self._add_plane(self._spec.worldbody, common_bit)
        bits = dict[str | None, int]()
        for number, name in enumerate(feet):
            bits[name] = self._take_bit()
            self._add_plane(self._spec.worldbody.add_body(mocap=True), bits[name]).name = floor_name(number)
        for geom, carrier in self._solids:
            geom.contype |= bits.get(carrier, common_bit)

    def _add_objects(self) -> None:
        rig = self._rig
        self._add_bones(list(rig.tree.joints))
        bit = self._take_bit()
        for geom, _ in self._solids:
            geom.contype |= bit
        for geom in self._fixtures:
            if geom.contype or geom.conaffinity:
                geom.contype |= bit
        if math.isfinite(rig.table):
            self._add_plane(self._spec.worldbody, bit).pos = [0, 0, rig.table]
        for number, thing in enumerate(rig.objects):
            body = self._spec.worldbody.add_body(pos=thing.position)
            body.add_freejoint(name=object_name(number))
            editing.set_inertial(body, thing.mass, np.zeros(3), UPRIGHT, thing.moments)
            geom = editing.add_plain_geom(body, thing.kind)
            geom.size = np.resize(thing.size, 3)
            geom.friction[0] = thing.friction
            geom.priority = 1
            if rig.gripper:  # by MuJoCo's default, fingers would sink centimetres into something light
                geom.solimp[:3] = _GRIPPED
            geom.contype = bit
            geom.conaffinity = bit

    def _add_bones(self, joints: list[str]) -> None:
        """Give the links of those joints the tree's capsules, where the model gives them no shape."""
        for body in self._rig.tree.bodies:
            if body.has_bone and body.joint.name in joints:
                link = self._spec.joint(body.joint.name).parent
                geom = editing.add_solid(self._spec, link, body.solids[0].moved(np.linalg.inv(body.place)))
                self._solids.append((geom, body.joint.name))

    def _add_plane(self, body: Any, bit: int) -> Any:
        plane = editing.add_plain_geom(body, "plane")
        plane.size = [0, 0, 1]
        plane.conaffinity = bit
        for field, value in self._floor.items():
            setattr(plane, field, value)
        return plane

    def _take_bit(self) -> int:
        if not self._free_bits:
            raise InputError(f"{self._rig.spec.model} leaves too few bits of contype and conaffinity unused")
        return self._free_bits.pop(0)

    def _mute_idle_geoms(self) -> None:
        """Clear the bits that match no geom's, so that a geom which can touch nothing is discarded."""
        geoms = self._spec.geoms
        types = int(np.bitwise_or.reduce([0, *(geom.contype for geom in geoms)]))
        affinities = int(np.bitwise_or.reduce([0, *(geom.conaffinity for geom in geoms)]))
        for geom in geoms:
            geom.contype &= affinities
            geom.conaffinity &= types
