"""How far a Unitree G1 gets with the `biped` preset, by config alone, on its stand-in.

    python benchmarks/humanoid.py G1_XML [STEPS]

G1_XML is `asset_zoo/robots/unitree_g1/xmls/g1.xml` in mjlab's wheel. STEPS are those of each of two rounds.
"""

import sys
from pathlib import Path

import yaml

from common import COMMIT, WORK, save
from demo import measure

_STIFFNESS = {
    "hip_pitch": 100,
    "hip_roll": 100,
    "hip_yaw": 100,
    "knee": 150,
    "ankle_pitch": 40,
    "ankle_roll": 40,
}
_KEPT = ("return", "speed_error", "yaw_rate_error", "fall_rate", "gait", "forecast", "warnings")


def main(model: str, steps: str = "22_000_000") -> None:
    gains = {
        f"{side}_{joint}_joint": gain for side in ("left", "right") for joint, gain in _STIFFNESS.items()
    }
    robot = {"name": "g1", "model": str(Path(model).absolute()), "joints": list(gains)}
    config = {
        "extends": "biped",
        "robot": robot | {"stance": [-0.3, 0, 0, 0.6, -0.3, 0], "stiffness": gains, "damping": 3},
        "task": {"spread": 1.2},
        "sim": {"workers": 0},
        "real": {"standin": {"trunk_payload": 2, "backlash": 0, "delay": 0.02}},
        # Under the preset's own, which suit 2 million steps, exploration dies out and the second round
        # collapses.
        "train": {
            "steps": int(steps),
            "learning_rate": 0.001,
            "entropy_bonus": 0.003,
            "network": {"initial_std": 0.3},
        },
        "run": {"further_rounds": 0},
    }
    folder = WORK / "humanoid" / COMMIT
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "g1.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    run = measure("run", str(folder / "g1.yaml"), out=folder / "run")
    run["grounded"]["forecast"].pop("terms", None)
    timing = {
        "steps": int(steps),
        "round": run["round"],
        "seconds": run["seconds"],
        "megabytes": run["peak_megabytes"],
    }
    save("humanoid", timing | {key: run["grounded"][key] for key in _KEPT})


if __name__ == "__main__":
    main(*sys.argv[1:])
