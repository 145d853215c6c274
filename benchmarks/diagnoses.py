"""Whether `diagnose` names a seeded mistake, from the log of someone else's runner.

    python benchmarks/diagnoses.py ROBOTS G1_XML [FIRST_SEED] [MISTAKES] [SOUND_RUNS]

G1_XML is as for `humanoid.py`. The Go1 is grounded, from a minute in the air, and the G1 is not. A third of
the logs have no velocities. Start it once for each core.
"""

import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import own_runner
import yaml
from filelock import FileLock
from own_runner import G1, Go1, Mistake
from scipy.spatial.transform import Rotation

import sim2real

from common import WORK, Table

TABLE = Table("diagnoses")
FOLDER = WORK / "diagnoses"
KINDS = (
    "joint_order",
    "sign",
    "zero",
    "gains",
    "delay",
    "rate",
    "imu",
    "observation",
    "action",
    "weak_motor",
    "load",
)
GO1_LAYOUT = Path(__file__).parents[1] / "examples" / "playground_go1.yaml"


def drawn(kind: str, robot: type[Go1 | G1], random: np.random.Generator) -> Mistake:
    """Both robots have their legs' twelve joints first."""
    count = 12 if robot is Go1 else 29
    leg = 3 if robot is Go1 else 6
    joint = int(random.integers(12))
    is_it = np.arange(count) == joint
    sides_exchanged = np.append(np.arange(12).reshape(-1, 2, leg)[:, ::-1], np.arange(12, count))
    by_level = [3, 0, 9, 6, 4, 1, 10, 7, 5, 2, 11, 8]
    if robot is G1:
        by_level = [
            0,
            6,
            12,
            1,
            7,
            13,
            2,
            8,
            14,
            3,
            9,
            15,
            22,
            4,
            10,
            16,
            23,
            5,
            11,
            17,
            24,
            18,
            25,
            19,
            26,
            20,
            27,
            21,
            28,
        ]
    pair = np.arange(count)
    first = joint - (joint % leg == leg - 1)
    pair[[first, first + 1]] = first + 1, first
    either_way = random.choice([-1, 1])
    choices: dict[str, list[dict[str, Any]]] = {
        "joint_order": [{"order": np.array(each)} for each in (sides_exchanged, by_level, pair)],
        "sign": [{"signs": np.where(is_it, -1, 1), "joints": [joint]}],
        "zero": [{"zeros": is_it * either_way * random.uniform(0.2, 0.5), "joints": [joint]}],
        "gains": [{"stiffness": random.uniform(0.4, 0.65)}, {"stiffness": random.uniform(1.6, 2.5)}],
        "delay": [
            {"lag": int(random.integers(8, 17))},
            {"staleness": int(random.integers(2, 5)), "is_logged": False},
        ],
        "rate": [{"ticks": ticks} for ticks in (2, 6, 8)],
        "imu": [
            {"mount": Rotation.from_euler("z", random.choice([90, 180, -90]), degrees=True)},
            {"mount": Rotation.from_euler("x", np.pi)},
            {"mount": Rotation.from_euler("y", either_way * random.uniform(0.2, 0.35))},
            {"gyro": np.degrees(1)},
            {"gyro": np.where(np.arange(3) == joint % 3, -1, 1)},
            {"rolls_quaternion": True},
        ],
        "observation": [
            {"scales": {"speeds": 0.05 if robot is Go1 else 1.0}},
            {"scales": {"gyro": 0.25 if robot is Go1 else 1.0}},
            {"scales": {"action": 0.0}},
            {"swapped": ("gyro", "gravity")},
            {"is_absolute": True},
        ],
        "history": [{"newest_first": True}, {"by_frame": True}],
        "action": [{"action_scale": scale} for scale in (0.5, 2.0, random.uniform(1.3, 1.8))],
        "weak_motor": [
            {"strength": np.where(is_it, random.uniform(0.2, 0.5), 1), "joints": [joint]},
            {"strength": random.uniform(0.45, 0.65)},
        ],
        "load": [{"payload": robot.mass * random.uniform(0.3, 0.6)}],
    }
    is_logged = kind in ("joint_order", "sign", "zero", "imu") and bool(random.integers(2))
    return Mistake(kind, **({"is_logged": is_logged} | choices[kind][random.integers(len(choices[kind]))]))


def least_config(model: Path, folder: Path) -> Path:
    """All that a config need say, for an import."""
    robot = {"kind": "jointed", "base": "floating", "model": str(model)}
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{model.stem}.yaml"
    path.write_text(yaml.safe_dump({"robot": robot, "task": {"name": "walk"}, "sim": {"workers": 0}}))
    return path


def imported(robots: Path, g1_model: Path) -> None:
    options = {"kp": 35, "lag": Go1.lag, "hung": True}
    changes = {"robot.stiffness": 35, "real.driver_options": options, "sim.workers": 0}
    go1 = sim2real.load_config(robots / "go1" / "robot.yaml", changes)
    grounding = FOLDER / "grounding"
    if not (FOLDER / "Go1").exists():
        sim2real.record(go1, FOLDER / "hung", 60)
        sim2real.ground(go1, FOLDER / "hung", grounding)
        sim2real.import_policy(robots / "go1" / "playground.onnx", go1, FOLDER / "Go1", GO1_LAYOUT, grounding)
    if not (FOLDER / "G1").exists():
        sim2real.import_policy(robots / "g1" / "policy.onnx", least_config(g1_model, FOLDER), FOLDER / "G1")


def case(robots: Path, seed: int, is_sound: bool) -> dict[str, Any]:
    random = np.random.default_rng([seed, is_sound])
    robot = (Go1, G1)[seed % 2]
    kinds = KINDS if robot is Go1 else (*KINDS, "history")
    mistake = Mistake() if is_sound else drawn(kinds[seed // 2 % len(kinds)], robot, random)
    if mistake.kind != "load":  # no two runs are quite alike
        mistake.payload = robot.mass * random.uniform(0, 0.04)
    log = FOLDER / "logs" / f"{seed}-{mistake.kind or 'sound'}"
    made = robot(robots, mistake, seed, friction=random.uniform(0.5, 1.0))
    fell = own_runner.run(made, mistake, seed, log, has_speeds=seed % 3 > 0)
    began = time.monotonic()
    findings = sim2real.diagnose(FOLDER / robot.__name__, log)["findings"]
    joints = {made.names[each] for each in mistake.joints}
    first = findings[0] if findings else {"kind": "", "joints": [], "sentence": ""}
    return {
        "robot": robot.__name__,
        "kind": mistake.kind,
        "in_the_robot": mistake.is_logged,
        "fell": fell,
        "found": [each["kind"] for each in findings],
        "is_right": first["kind"] == mistake.kind and joints <= set(first["joints"]),
        "seconds": round(time.monotonic() - began, 1),
    }


def main(robots: str, g1_model: str, first: str = "2000", mistakes: str = "100", sound: str = "40") -> None:
    """The method was tuned on seeds below 1100."""
    G1.model_file = Path(g1_model).absolute()
    FOLDER.mkdir(parents=True, exist_ok=True)
    with FileLock(FOLDER / "lock"):
        imported(Path(robots).absolute(), G1.model_file)
    for is_sound, count in ((False, mistakes), (True, sound)):
        for seed in range(int(first), int(first) + int(count)):
            key = {"seed": seed, "is_sound": is_sound}
            TABLE.fill(key, partial(case, Path(robots).absolute(), seed, is_sound))


if __name__ == "__main__":
    main(*sys.argv[1:])
