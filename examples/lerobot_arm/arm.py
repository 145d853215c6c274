"""One of LeRobot's arms, as a driver."""

import pkgutil
from typing import Any

import numpy as np


class Arm:
    def __init__(self, robot: str, config: str, joints: list[str], **options: Any) -> None:
        """`robot` and `config` name LeRobot's two classes, and `options` are for the second."""
        # By default LeRobot lets go of the motors as it disconnects, and the arm falls.
        settings = pkgutil.resolve_name(config)(
            use_degrees=True, disable_torque_on_disconnect=False, **options
        )
        self._keys, self._robot = [f"{joint}.pos" for joint in joints], pkgutil.resolve_name(robot)(settings)
        self._robot.connect(calibrate=False)
        if not self._robot.is_calibrated:
            self.close()
            raise RuntimeError("the arm is not calibrated; run lerobot-calibrate")

    def send(self, command: np.ndarray) -> None:
        self._robot.send_action(dict(zip(self._keys, np.degrees(command).tolist(), strict=True)))

    def read(self) -> dict[str, np.ndarray]:
        observation = self._robot.get_observation()
        return {"joint_positions": np.radians([observation[key] for key in self._keys])}

    def close(self) -> None:
        self._robot.disconnect()
