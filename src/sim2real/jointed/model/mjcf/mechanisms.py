"""Find what ties a compiled model's joints together: equalities, closed chains, tendons and contact pairs."""

import copy
from collections.abc import Iterator
from typing import Any, NamedTuple

import mujoco
import numpy as np

from sim2real.jointed.model.mjcf import topology
from sim2real.jointed.model.mjcf.assembly import Assembler
from sim2real.jointed.model.parts import CLOSED_CHAIN, Mechanism

_PROBE = 0.5  # rad, by which a closed chain's driver is moved at most
_SLIDING_PROBE = 0.02  # m


class Lead(NamedTuple):
    """A joint stands at its leader's position times `multiplier`, plus `offset`. It may lead itself."""

    leader: int
    multiplier: float = 1.0
    offset: float = 0.0

    def after(self, first: "Lead") -> "Lead":
        """The same lead, where its leader follows `first`."""
        offset = self.multiplier * first.offset + self.offset
        return Lead(first.leader, self.multiplier * first.multiplier, offset)


def equality_leads(model: Any, preferred: list[int]) -> dict[int, Lead]:
    """Each hinge's and slide's lead, by the linear part of the joint equalities.

    An equality's second joint leads its first, unless the first comes earlier in `preferred`.
    """
    leads = {joint: Lead(joint) for joint in topology.scalar_joints(model)}
    reference = model.qpos0[model.jnt_qposadr]

    def rank(joint: int) -> int:
        return preferred.index(joint) if joint in preferred else len(preferred)

    for equality in _active(model, mujoco.mjtEq.mjEQ_JOINT):
        one = int(model.eq_obj1id[equality])
        other = int(model.eq_obj2id[equality])
        if other < 0:
            continue
        offset, multiplier = model.eq_data[equality, :2]
        offset += reference[one] - multiplier * reference[other]
        # Two ways to write the first joint's position. One of their leaders must now follow the other.
        follower = leads[one]
        leader = Lead(other, float(multiplier), float(offset)).after(leads[other])
        if rank(follower.leader) < rank(leader.leader) and leader.multiplier:
            follower, leader = leader, follower
        if follower.leader != leader.leader and follower.multiplier:
            undone = Lead(one, 1 / follower.multiplier, -follower.offset / follower.multiplier)
            leads = _redirected(leads, follower.leader, undone.after(leader))
    return leads


def with_chain_leads(model: Any, leads: dict[int, Lead], drivers: set[int]) -> dict[int, Lead]:
    """Those leads, with each undriven joint of a closed chain following the driver that moves it most.

    That is exact for a parallelogram, and a secant for other linkages. It serves the tree alone: the
    simulator keeps the chain itself.
    """
    chains = [{leads[joint].leader for joint in chain if joint in leads} for chain in closed_chains(model)]
    in_chains = set[int]().union(*chains)
    driving = sorted(in_chains & drivers)
    if not driving or in_chains <= drivers:
        return leads
    weightless = copy.copy(model)
    weightless.opt.gravity[:] = 0
    others = np.flatnonzero(model.jnt_type == topology.FREE).tolist()
    roots = topology.robot_roots(model)
    still = [joint for joint in others if model.jnt_bodyid[joint] in roots] + sorted(drivers - in_chains)
    reference, probes = np.transpose([_probe(model, joint) for joint in driving])
    poses = np.vstack([reference, reference + np.diag(probes)])
    qpos, _ = Assembler(weightless, driving, still).assemble(poses, np.zeros_like(poses))
    for joint in sorted(in_chains - drivers):
        at_reference, *probed = qpos[:, model.jnt_qposadr[joint]]
        moves = np.array(probed) - at_reference
        most = int(abs(moves).argmax())
        # Rounded, so that another version of MuJoCo gives the same tree, and the same digest.
        multiplier = round(float(moves[most] / probes[most]), 2)
        offset = round(float(at_reference - multiplier * reference[most]), 2)
        if multiplier:
            leads = _redirected(leads, joint, Lead(driving[most], multiplier, offset))
    return leads


def closed_chains(model: Any) -> list[set[int]]:
    """The joints of each loop that a `connect`, a `weld` or an equality of tendons closes."""
    chains = []
    for equality in _active(model, mujoco.mjtEq.mjEQ_CONNECT, mujoco.mjtEq.mjEQ_WELD):
        chains.append(topology.joints_between(model, topology.tied_bodies(model, equality)))
    for equality in _active(model, mujoco.mjtEq.mjEQ_TENDON):
        tendons = [each for each in (model.eq_obj1id[equality], model.eq_obj2id[equality]) if each >= 0]
        chains.append(set[int]().union(*(topology.tendon_joints(model, each) for each in tendons)))
    return chains


def mechanisms_of(model: Any, floats: bool) -> tuple[Mechanism, ...]:
    """All that acts on the robot's joints, and that a tree cannot hold."""
    found = []
    is_robots = topology.robot_bodies(model)[model.jnt_bodyid] & (model.jnt_type != topology.FREE)
    for kind, joints in _mechanisms(model, floats):
        names = tuple(model.joint(joint).name for joint in sorted(joints) if is_robots[joint])
        if names:
            found.append(Mechanism(kind, names))
    return tuple(found)


def _mechanisms(model: Any, floats: bool) -> Iterator[tuple[str, set[int]]]:
    for chain in closed_chains(model):
        yield CLOSED_CHAIN, chain
    for tendon in range(model.ntendon):
        if _exerts_force(model, tendon):
            yield "a tendon", topology.tendon_joints(model, tendon)
    for equality in _active(model, mujoco.mjtEq.mjEQ_JOINT):
        joints = {int(model.eq_obj1id[equality]), int(model.eq_obj2id[equality])}
        if -1 in joints or model.eq_data[equality, 2:5].any():
            yield "an equality that is no gear", joints - {-1}
    is_robots = topology.robot_bodies(model)
    for geoms in zip(model.pair_geom1, model.pair_geom2, strict=True):
        bodies = model.geom_bodyid[list(geoms)]
        if is_robots[bodies].all() or not floats:  # a floating robot's scene gives way to our floor
            yield "a contact pair", topology.joints_between(model, bodies)
    for joint in range(model.njnt):
        if model.jnt_type[joint] == topology.BALL:
            yield "a ball joint", {joint}
        if model.jnt_stiffnesspoly[joint].any() or model.dof_dampingpoly[model.jnt_dofadr[joint]].any():
            yield "a nonlinear spring or damper", {joint}
    if model.opt.density or model.opt.viscosity:
        yield "a fluid", set(range(model.njnt))


def _exerts_force(model: Any, tendon: int) -> bool:
    fields = ("stiffness", "stiffnesspoly", "damping", "dampingpoly", "frictionloss", "armature", "limited")
    return any(getattr(model, f"tendon_{field}")[tendon].any() for field in fields)


def _active(model: Any, *kinds: Any) -> list[int]:
    """The equalities of those kinds that are in force."""
    if model.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_EQUALITY):
        return []
    is_of_kind = np.isin(model.eq_type, [int(kind) for kind in kinds])
    return [int(each) for each in np.flatnonzero(is_of_kind & model.eq_active0.astype(bool))]


def _redirected(leads: dict[int, Lead], joint: int, lead: Lead) -> dict[int, Lead]:
    """Those leads, once a joint that led itself has that one."""
    return {each: own.after(lead) if own.leader == joint else own for each, own in leads.items()}


def _probe(model: Any, joint: int) -> tuple[float, float]:
    """A joint's position nearest to the reference pose, and a move from there towards its further limit."""
    start = model.qpos0[model.jnt_qposadr[joint]]
    most = _SLIDING_PROBE if model.jnt_type[joint] == topology.SLIDE else _PROBE
    if not model.jnt_limited[joint]:
        return start, most
    start = np.clip(start, *model.jnt_range[joint])
    room = max(model.jnt_range[joint] - start, key=abs)
    return start, np.clip(room / 2, -most, most)
