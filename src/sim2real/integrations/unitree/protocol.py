"""The messages of Unitree's low-level interface, as its SDK (unitree_sdk2_python) lays them out."""

import struct
import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sim2real.core.topics import Fields

_GO_HEADER = (
    "uint8[2] head, uint8 level_flag, uint8 frame_reserve, uint32[2] sn, uint32[2] version, uint16 bandwidth"
)
_MOTOR_COMMAND = "uint8 mode, float32 q, float32 dq, float32 tau, float32 kp, float32 kd"
_MOTOR_STATE = "uint8 mode, float32 q, float32 dq, float32 ddq, float32 tau_est"
_IMU = "float32[4] quaternion, float32[3] gyroscope, float32[3] accelerometer, float32[3] rpy"

DEFINITIONS = {
    "unitree_go/MotorCmd": f"{_MOTOR_COMMAND}, uint32[3] reserve",
    "unitree_go/BmsCmd": "uint8 off, uint8[3] reserve",
    "unitree_go/LowCmd": f"{_GO_HEADER}, MotorCmd[20] motor_cmd, BmsCmd bms_cmd, uint8[40] wireless_remote, "
    "uint8[12] led, uint8[2] fan, uint8 gpio, uint32 reserve, uint32 crc",
    "unitree_go/IMUState": f"{_IMU}, uint8 temperature",
    "unitree_go/MotorState": f"{_MOTOR_STATE}, float32 q_raw, float32 dq_raw, float32 ddq_raw, "
    "uint8 temperature, uint32 lost, uint32[2] reserve",
    "unitree_go/BmsState": "uint8 version_high, uint8 version_low, uint8 status, uint8 soc, int32 current, "
    "uint16 cycle, uint8[2] bq_ntc, uint8[2] mcu_ntc, uint16[15] cell_vol",
    "unitree_go/LowState": f"{_GO_HEADER}, IMUState imu_state, MotorState[20] motor_state, "
    "BmsState bms_state, int16[4] foot_force, int16[4] foot_force_est, uint32 tick, "
    "uint8[40] wireless_remote, uint8 bit_flag, float32 adc_reel, uint8 temperature_ntc1, "
    "uint8 temperature_ntc2, float32 power_v, float32 power_a, uint16[4] fan_frequency, "
    "uint32 reserve, uint32 crc",
    "unitree_hg/MotorCmd": f"{_MOTOR_COMMAND}, uint32 reserve",
    "unitree_hg/LowCmd": "uint8 mode_pr, uint8 mode_machine, MotorCmd[35] motor_cmd, "
    "uint32[4] reserve, uint32 crc",
    "unitree_hg/IMUState": f"{_IMU}, int16 temperature",
    "unitree_hg/MotorState": f"{_MOTOR_STATE}, int16[2] temperature, float32 vol, uint32[2] sensor, "
    "uint32 motorstate, uint32[4] reserve",
    "unitree_hg/LowState": "uint32[2] version, uint8 mode_pr, uint8 mode_machine, uint32 tick, "
    "IMUState imu_state, MotorState[35] motor_state, uint8[40] wireless_remote, "
    "uint32[4] reserve, uint32 crc",
    "unitree_api/RequestIdentity": "int64 id, int64 api_id",
    "unitree_api/RequestLease": "int64 id",
    "unitree_api/RequestPolicy": "int32 priority, bool noreply",
    "unitree_api/RequestHeader": "RequestIdentity identity, RequestLease lease, RequestPolicy policy",
    "unitree_api/Request": "RequestHeader header, string parameter, uint8[] binary",
    "unitree_api/ResponseStatus": "int32 code",
    "unitree_api/ResponseHeader": "RequestIdentity identity, ResponseStatus status",
    "unitree_api/Response": "ResponseHeader header, string data, uint8[] binary",
}
"""Each one's fields, in ROS's words."""

_ENABLED = 1  # a motor's mode
_UNUSED = [2.146e9, 16000.0, 0.0, 0.0, 0.0]  # a Go2's position and speed that stand for none
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class Family(NamedTuple):
    """Robots that share their messages."""

    package: str
    joints: tuple[str, ...]
    """In the order of their slots, as the maker's URDF names them."""
    low_cmd: Callable[[np.ndarray, int], Fields]
    """From each joint's row of q, dq, tau, kp and kd; and the robot's `mode_machine`."""


def crc(packed: bytes) -> int:
    """The CRC of a message as it lies in C's memory, less its last word.

    It is CRC-32/MPEG-2 of each word's bytes, high first, which is zlib's CRC in a mirror.
    """
    words = np.frombuffer(packed, "<u4").astype(">u4").tobytes()
    return int(f"{zlib.crc32(words.translate(_MIRRORED)) ^ 0xFFFFFFFF:032b}"[::-1], 2)


def _go_command(motors: np.ndarray, mode_machine: int) -> Fields:
    rows = [*motors.tolist(), *[_UNUSED] * (20 - len(motors))]
    header = {"head": [0xFE, 0xEF], "level_flag": 0xFF}
    packed = struct.pack("<3B21x", 0xFE, 0xEF, 0xFF) + _packed(rows, "<B3x5f12x") + bytes(64)
    return header | {"motor_cmd": _motor_commands(rows), "crc": crc(packed)}


def _hg_command(motors: np.ndarray, mode_machine: int) -> Fields:
    """A G1's LowCmd. `mode_pr` is left at 0, so that ankles and waists take their pitch and roll."""
    rows = motors.tolist()
    packed = (
        struct.pack("<xB2x", mode_machine) + _packed(rows, "<B3x5f4x") + bytes(28 * (35 - len(rows)) + 16)
    )
    unused: list[Fields] = [{}] * (35 - len(rows))
    return {"mode_machine": mode_machine, "motor_cmd": _motor_commands(rows) + unused, "crc": crc(packed)}


def _packed(rows: list[list[float]], layout: str) -> bytes:
    return b"".join(struct.pack(layout, _ENABLED, *row) for row in rows)


def _motor_commands(rows: list[list[float]]) -> list[Fields]:
    return [dict(zip(("mode", "q", "dq", "tau", "kp", "kd"), (_ENABLED, *row), strict=True)) for row in rows]


def _both_sides(parts: str) -> list[str]:
    return [f"{side}_{part}_joint" for side in ("left", "right") for part in parts.split()]


GO2 = Family(
    "unitree_go",
    tuple(f"{leg}_{part}_joint" for leg in ("FR", "FL", "RR", "RL") for part in ("hip", "thigh", "calf")),
    _go_command,
)
G1 = Family(
    "unitree_hg",
    (
        *_both_sides("hip_pitch hip_roll hip_yaw knee ankle_pitch ankle_roll"),
        *(f"waist_{axis}_joint" for axis in ("yaw", "roll", "pitch")),
        *_both_sides("shoulder_pitch shoulder_roll shoulder_yaw elbow wrist_roll wrist_pitch wrist_yaw"),
    ),
    _hg_command,
)


class Remote(NamedTuple):
    """The hand-held controller."""

    buttons: list[bool]
    """R1, L1, start, select, R2, L2, F1, F2, A, B, X, Y, up, right, down and left."""
    sticks: np.ndarray
    """Forwards, to the left, and round to the left, from -1 to 1."""

    @classmethod
    def of(cls, data: np.ndarray) -> "Remote":
        keys, left_x, right_x, left_y = struct.unpack_from("<2xHff8xf", data.tobytes())
        return cls([bool(keys >> bit & 1) for bit in range(16)], np.array([left_y, -left_x, -right_x]))

    @property
    def asks_to_damp(self) -> bool:
        """L2 and B, as under the maker's own controller."""
        return self.buttons[5] and self.buttons[9]
