"""A Go2 or a G1, as the driver `unitree`."""

import time
from typing import Any

import numpy as np

from sim2real.core.errors import InputError
from sim2real.core.extras import import_extra
from sim2real.core.robot import BaseRig
from sim2real.integrations.unitree.protocol import G1, GO2, Family, Remote
from sim2real.jointed.rig import JointRig

_LISTENING = 1.0  # seconds, for another controller's commands
_DAMPING = 3.0  # N·m·s/rad, at least, in a stop
_EASING = 0.5  # rad/s, at which joints that are not commanded go to their places
_LONGEST_STEP = 0.05  # seconds of that, for one command
_DEAD_ZONE = 0.1  # of a stick's travel
_Q, _DQ, _TAU, _KP, _KD = range(5)


class Unitree:
    """The driver. Whenever it has sent anything, the last that it sends is damping."""

    def __init__(
        self,
        rig: BaseRig,
        /,
        interface: str | None = None,
        domain: int = 0,
        names: dict[str, str] | None = None,
        held_gains: tuple[float, float] = (60.0, 1.5),
        max_twist: tuple[float, float, float] = (1.0, 0.5, 1.0),
    ) -> None:
        """`names` has the maker's name for any joint that the model calls otherwise.

        `held_gains` are for the joints that `robot.joints` leaves out. A full stick asks for `max_twist`.
        """
        if not (
            isinstance(rig, JointRig) and rig.takes_positions.all() and rig.tree.column("stiffness").all()
        ):
            raise InputError("the unitree driver needs position control, robot.stiffness and robot.damping")
        makers_names = {joint: joint for joint in rig.model_tree.names} | (names or {})
        commanded = [makers_names[joint] for joint in rig.tree.names]
        self._family = _family_of(commanded)
        self._slots = [self._family.joints.index(name) for name in commanded]
        self._motors = np.zeros((len(self._family.joints), 5))
        self._motors[:, [_KP, _KD]] = held_gains
        self._motors[self._slots, _KP] = rig.tree.column("stiffness")
        self._motors[self._slots, _KD] = rig.tree.column("damping")
        places = {makers_names[joint]: _place_of(rig, joint) for joint in rig.locked}
        self._places = np.array([places.get(name, 0.0) for name in self._family.joints])
        self._max_twist = np.array(max_twist, float)
        self._sent_at: float | None = None  # unless it is damping
        self._has_sent = False
        for library in ("cyclonedds", "rosbags"):
            import_extra(library, "the unitree driver")
        from sim2real.integrations.unitree.channels import Channels

        self._channels = Channels(self._family, domain, interface)
        self._state = self._channels.first_state

    def problems(self) -> list[str]:
        time.sleep(_LISTENING)
        mode = self._channels.makers_mode()
        release = (
            "Lay the robot down or hang it up, and release that with the SDK's "
            "MotionSwitcherClient.ReleaseMode(), or put a G1 in its debug mode"
        )
        if mode:
            return [f"Unitree's own controller is running ('{mode}'), and would fight ours. {release}"]
        if mode is None:
            return ["the robot's motion switcher does not say whether Unitree's own controller is running"]
        if self._channels.rivals_command():
            return [f"another controller is sending on rt/lowcmd. End it. If it is Unitree's own: {release}"]
        return []

    def send(self, command: np.ndarray) -> None:
        now = time.monotonic()
        targets = self._motors[:, _Q]
        if self._sent_at is None:
            targets[:] = self._positions()
        most = _EASING * min(now - (self._sent_at or now), _LONGEST_STEP)
        targets[:] = self._places.clip(targets - most, targets + most)
        targets[self._slots] = command
        self._sent_at = now
        self._command(self._motors)

    def damp(self) -> None:
        motors = np.zeros_like(self._motors)
        motors[:, _KD] = self._motors[:, _KD].clip(min=_DAMPING)
        self._sent_at = None
        self._command(motors)

    def read(self) -> dict[str, Any]:
        overheard = self._overheard()
        state = self._channels.newest_state()
        if not state:
            return overheard
        self._state = state
        remote = Remote.of(state.wireless_remote)
        return overheard | {
            "joint_positions": self._positions()[self._slots],
            "orientation": np.roll(state.imu_state.quaternion, -1),
            "angular_velocity": state.imu_state.gyroscope,
            "twist": np.where(abs(remote.sticks) > _DEAD_ZONE, remote.sticks, 0) * self._max_twist,
            "buttons": remote.buttons,
            "e_stop": remote.asks_to_damp,
        }

    def close(self) -> None:
        if self._has_sent:
            self.damp()
        self._channels.close()

    def _command(self, motors: np.ndarray) -> None:
        self._has_sent = True
        self._channels.command(self._family.low_cmd(motors, getattr(self._state, "mode_machine", 0)))

    def _positions(self) -> np.ndarray:
        return np.array([motor.q for motor in self._state.motor_state[: len(self._motors)]])

    def _overheard(self) -> dict[str, Any]:
        """Another controller's targets. Under other gains than ours they would mean something else."""
        low_cmd = self._channels.rivals_command()
        if not low_cmd:
            return {}
        if self._has_sent:
            raise InputError("another controller has begun to send on rt/lowcmd")
        motors = [low_cmd.motor_cmd[slot] for slot in self._slots]
        theirs = np.array([(each.q, each.dq, each.tau, each.kp, each.kd) for each in motors])
        is_like_ours = np.allclose(theirs[:, _DQ:], self._motors[self._slots, _DQ:], rtol=1e-3)
        return {"command": theirs[:, _Q]} if is_like_ours else {}


def _family_of(joints: list[str]) -> Family:
    family = max((GO2, G1), key=lambda each: len(set(joints) & set(each.joints)))
    unknown = [joint for joint in joints if joint not in family.joints]
    if unknown:
        raise InputError(
            f"the unitree driver knows no joint {', '.join(unknown)}. Give each its name in the maker's "
            f"model, such as {family.joints[1]}, in real.driver_options.names"
        )
    return family


def _place_of(rig: JointRig, joint: str) -> float:
    """Where the simulator has a joint that is not commanded, in the robot's count."""
    return rig.spec.signs.get(joint, 1) * (rig.locked[joint] - rig.spec.zeros.get(joint, 0))
