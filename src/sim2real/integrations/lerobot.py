"""LeRobot's follower arms, as the driver `lerobot`.

LeRobot's own `connect` lets go of the motors while it sets them up, and its `disconnect` lets go for good.
Either drops a raised arm, so this opens only the bus, and sets up only an arm that is already limp.
"""

import importlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from sim2real.core.errors import InputError
from sim2real.core.robot import BaseRig
from sim2real.jointed.rig import JointRig

_MODULES = {
    "so100_follower": "so_follower",
    "so101_follower": "so_follower",
    "koch_follower": "koch_follower",
    "omx_follower": "omx_follower",
}
_TRIES = 6  # at each packet, while the arm is set up


class Follower:
    def __init__(
        self,
        rig: BaseRig,
        /,
        port: str,
        id: str,
        type: str = "so101_follower",
        calibration_dir: str | None = None,
        max_relative_target: float | dict[str, float] | None = None,
    ) -> None:
        """The options are those of LeRobot's `--robot`."""
        if not (isinstance(rig, JointRig) and rig.takes_positions.all()):
            raise InputError("the lerobot driver needs a jointed robot under position control")
        self._joints = list(rig.tree.names)
        self._robot = _robot(
            type,
            port=port,
            id=str(id),
            calibration_dir=calibration_dir and Path(calibration_dir).expanduser(),
            max_relative_target=self._by_joint(max_relative_target),
        )
        self._bus = self._robot.bus
        unknown = [joint for joint in self._joints if joint not in self._bus.motors]
        if unknown:
            motors = ", ".join(self._bus.motors)
            raise InputError(f"{type} has no motor {', '.join(unknown)}; it has {motors}. See robot.joints")
        degrees = importlib.import_module("lerobot.motors").MotorNormMode.DEGREES
        for motor in self._bus.motors.values():  # a gripper would count from 0 to 100
            motor.norm_mode = degrees
        self._bus.read = self._retried(self._bus.read)
        self._bus.write = self._retried(self._bus.write)
        self._connect()

    def take_control(self) -> None:
        """Switch on each motor that is off, with its goal where it lies: an old goal would be a jump."""
        bus = self._bus
        limp = [motor for motor in bus.motors if not bus.read("Torque_Enable", motor, normalize=False)]
        for motor in limp:
            position = bus.read("Present_Position", motor, normalize=False)
            bus.write("Goal_Position", motor, position, normalize=False)
        if len(limp) == len(bus.motors):
            self._robot.configure()
        elif limp:
            bus.enable_torque(limp)

    def send(self, command: np.ndarray) -> None:
        action = {
            f"{joint}.pos": degrees
            for joint, degrees in zip(self._joints, np.degrees(command).tolist(), strict=True)
        }
        with suppress(ConnectionError):  # the arm keeps its last goal, and the guard notices if that lasts
            self._flushed(self._robot.send_action, action)

    def read(self) -> dict[str, np.ndarray]:
        """A lost or corrupt packet is one missed reading. The guard stops the arm if they go on."""
        try:
            degrees = self._flushed(self._bus.sync_read, "Present_Position", self._joints)
        except ConnectionError:
            return {}
        return {"joint_positions": np.radians([degrees[joint] for joint in self._joints])}

    def close(self) -> None:
        self._bus.disconnect(disable_torque=False)

    def _connect(self) -> None:
        robot = self._robot
        if not robot.calibration:
            raise InputError(
                f"{robot.calibration_fpath} does not exist. "
                "See real.driver_options.id, or run lerobot-calibrate"
            )
        with ExitStack() as on_failure:
            try:
                # The handshake tries nothing twice, and `is_calibrated` reads every motor anyway.
                self._bus.connect(handshake=False)
                on_failure.callback(self.close)
                is_calibrated = robot.is_calibrated
            except ConnectionError as error:
                cause = " ".join(str(error).split())
                raise InputError(f"the arm does not answer; see its port and its power. {cause}") from error
            if not is_calibrated:
                raise InputError(
                    f"the motors' calibration is not that of {robot.calibration_fpath}; run lerobot-calibrate"
                )
            on_failure.pop_all()

    def _by_joint(self, degrees: float | dict[str, float] | None) -> dict[str, float] | None:
        """A float for each joint that is sent. LeRobot raises at an integer, and at any other joints."""
        if degrees is None:
            return None
        given = degrees if isinstance(degrees, dict) else dict.fromkeys(self._joints, degrees)
        return {joint: float(given.get(joint, np.inf)) for joint in self._joints}

    def _flushed(self, call: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Make a call, and drop what is left of a bad reply, which would be taken for the next one."""
        try:
            return call(*arguments, **options)
        except ConnectionError:
            self._bus.port_handler.ser.reset_input_buffer()
            raise

    def _retried(self, call: Callable[..., Any]) -> Callable[..., Any]:
        def retry(*arguments: Any, **options: Any) -> Any:
            for _ in range(_TRIES - 1):
                with suppress(ConnectionError):
                    return self._flushed(call, *arguments, **options)
            return call(*arguments, **options)

        return retry


def _robot(kind: str, **options: Any) -> Any:
    """Make LeRobot's robot.

    It is imported only here, since that takes seconds, and only the guard needs it.
    """
    if kind not in _MODULES:
        raise InputError(f"real.driver_options.type is {kind}, and must be one of {', '.join(_MODULES)}")
    try:
        robots = importlib.import_module("lerobot.robots")
        importlib.import_module(f"lerobot.robots.{_MODULES[kind]}")
        return robots.make_robot_from_config(robots.RobotConfig.get_choice_class(kind)(**options))
    except ImportError as error:
        raise InputError(
            f"the lerobot driver needs LeRobot 0.4.4 or later, with its motors' extra ({error}). Run this in "
            "LeRobot's own environment, with requirements-robot.txt installed there"
        ) from error
