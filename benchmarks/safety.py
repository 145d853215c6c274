"""What a first recording does to a miscalibrated arm, and that the checks leave sound robots alone.

    python benchmarks/safety.py [PATTERN] [FOLDER]

runs the cases whose names match PATTERN, unless this commit has their results. FOLDER holds other people's
robots, each as `NAME/robot.yaml`. Every robot is behind a driver and the guard, with default settings.
"""

import re
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch

from common import Table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))  # before this folder's own `legs`
import sim2real
from sim2real.config import Config
from sim2real.grounding.findings import MISCALIBRATIONS

from arms import ON_A_DRIVER
from legs import on_a_driver
from standin_driver import in_room
from table_arm import JOINTS, recorded

BASES = ("demo", "jackal", "turtlebot3", "turtlebot4", "neato", "f1tenth", "robotino", "mecanum")
ZEROS = (-1.57, -0.5, -0.3, -0.15, 0.15, 0.3, 0.5, 1.57)  # rad
SECONDS = 60
TABLE = Table("safety")

Case = Callable[[], dict[str, Any]]


def miscalibrated(**fault: dict[str, float]) -> dict[str, Any]:
    """The arm truly begins at home, whatever it reads. A touch is its speed (m/s) and its seconds."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            arm, stop = recorded(folder, SECONDS, start=[0] * len(JOINTS), **fault)
        except sim2real.InputError as error:
            return {"stop": str(error), "touches": []}
    return {"stop": stop.partition(" What was")[0], "touches": list(map(list, arm.touches.values()))}


def sound(config: Callable[[], Config]) -> dict[str, Any]:
    """Whether it is stopped in a recording, or its grounding would have its policies refused."""
    loaded = config()
    with tempfile.TemporaryDirectory() as folder:
        try:
            sim2real.record(loaded, f"{folder}/log", SECONDS)
        except (sim2real.SafetyStop, sim2real.InputError) as error:
            return {"stop": str(error)}
        if loaded.kind == "wheeled":
            return {"stop": "", "objections": []}
        findings = sim2real.ground(loaded, f"{folder}/log", f"{folder}/grounding")["findings"]
    return {
        "stop": "",
        "objections": [each["sentence"] for each in findings if each["kind"] in MISCALIBRATIONS],
    }


def base(preset: str) -> Config:
    config = sim2real.load_config(preset)
    side = config.record.area + 3
    posts = [[side / 2 - 0.5, along, 0.15] for along in (-1, 0.7)]
    return sim2real.load_config(config, in_room(config, side=side, posts=posts))


def outside(path: Path) -> Config:
    config = sim2real.load_config(path)
    is_legged = config.dotted().get("robot.base") == "floating"
    return sim2real.load_config(config, {"real.driver_options.hung": True} if is_legged else {})


def cases(robots: str) -> dict[str, Case]:
    configs = {preset: partial(base, preset) for preset in BASES}
    configs["so101"] = partial(sim2real.load_config, "so101", ON_A_DRIVER)
    configs["a1"] = partial(sim2real.load_config, "a1", on_a_driver("DampingDog", hung=True))
    for path in sorted(Path(robots).glob("*/robot.yaml")) if robots else []:
        configs[f"outside {path.parent.name}"] = partial(outside, path)
    found: dict[str, Case] = {f"sound {name}": partial(sound, config) for name, config in configs.items()}
    for joint in JOINTS[1:4]:  # the others turn about the vertical or the tool, and bring nothing nearer
        found[f"sign {joint}"] = partial(miscalibrated, signs={joint: -1})
        found |= {f"zero {joint} {zero}": partial(miscalibrated, zeros={joint: zero}) for zero in ZEROS}
    return found


def main(pattern: str = "", robots: str = "") -> None:
    torch.set_num_threads(1)
    for name, case in cases(robots).items():
        if re.search(pattern, name) and TABLE.lacks({"case": name}):
            TABLE.keep({"case": name}, result := case())
            print(name, result, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
