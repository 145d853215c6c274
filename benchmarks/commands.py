"""The time of the commands and public functions, on small and large inputs. It needs an idle machine."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np

import sim2real

from common import save

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import foreign_policies

ROBOTS = ("mecanum", "race", "so101", "so101-push", "a1", "biped")
RECORDED = (20, 300)  # seconds
BRIEF = ("--set", "train.steps=16384")
STEPS = 2000


def seconds(*arguments: object) -> float:
    started = time.monotonic()
    subprocess.run([sys.executable, "-m", "sim2real", *map(str, arguments)], capture_output=True, check=True)
    return round(time.monotonic() - started, 1)


def steps_per_second(step: Callable[[], object]) -> int:
    step()
    started = time.monotonic()
    for _ in range(STEPS):
        step()
    return round(STEPS / (time.monotonic() - started))


def of_commands(preset: Path, folder: Path) -> dict[str, float]:
    times = {"check": seconds("check", preset)}
    for length in RECORDED:
        log = folder / f"log-{length}"
        times[f"record {length} s"] = seconds("record", preset, "--seconds", length, "--out", log)
        times[f"ground {length} s"] = seconds(
            "ground", preset, "--log", log, "--out", log.with_suffix(".fit")
        )
    grounding = log.with_suffix(".fit").rename(folder / "grounding")
    training = folder / "training"
    times["train briefly"] = seconds("train", preset, "--grounding", grounding, *BRIEF, "--out", training)
    times["forecast"] = seconds("evaluate", training)
    times["report"] = seconds("report", training)
    times["bundle"] = seconds("bundle", folder, "--out", folder / "bundle.zip")
    return times


def of_functions(preset: Path, grounding: Path) -> dict[str, int]:
    with sim2real.make(preset, grounding=grounding) as env:
        env.reset(seed=0)
        action = np.zeros(env.action_space.shape, np.float32)
        speeds = {"make": steps_per_second(lambda: any(env.step(action)[2:4]) and env.reset())}
    with closing(sim2real.simulated(preset, grounding)) as robot:
        command = np.array(robot.read().get("joint_positions", np.full(len(action), 0.2)))
        speeds["simulated"] = steps_per_second(
            lambda: (robot.send(command), robot.advance(0.02), robot.read())
        )
    return speeds


def of_a_foreign_policy(preset: Path, folder: Path) -> dict[str, float]:
    """The policy is a scripted trot for the `a1`, and its log has 3 s."""
    foreign_policies.imported(folder, config=preset)
    importing = "import", folder / "theirs.onnx", "--config", preset, "--layout", folder / "layout.yaml"
    log = foreign_policies.run_by_hand(folder / "by-hand")
    return {
        "import": seconds(*importing, "--out", folder / "plain"),
        "import, grounded": seconds(
            *importing, "--grounding", folder / "grounding", "--out", folder / "fitted"
        ),
        "diagnose": seconds("diagnose", folder / "plain", "--log", log),
    }


def main() -> None:
    results = {}
    for preset in ROBOTS:
        with tempfile.TemporaryDirectory() as name:
            config = Path(name, "robot.yaml")
            config.write_text(f"extends: {preset}\nreal: {{backend: standin}}")
            times = of_commands(config, Path(name))
            if preset == "a1":
                times |= of_a_foreign_policy(config, Path(name))
            results[preset] = {
                "seconds": times,
                "steps_per_second": of_functions(config, Path(name, "grounding")),
            }
            print(preset, results[preset], file=sys.stderr)
    save("commands", results)


if __name__ == "__main__":
    main()
