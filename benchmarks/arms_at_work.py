"""Other people's arms at `reach`, `push` and `pick_place`, by the public commands and by their own truth.

    python benchmarks/arms_at_work.py ROBOTS [PATTERN]

runs the cells whose names (`task method seed`) match PATTERN. ROBOTS is the folder of other people's robots.
The SO-101 needs BAM. Start it once for each core. A cell that this commit has finished is not run again, and
an unfinished one resumes.
"""

import itertools
import json
import resource
import sys
from contextlib import closing
from typing import Any

import arm_scripts
import numpy as np
from cells import HERE, Cell, Run

import sim2real
from sim2real.core.playing import Player, Tally, tally
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.embodiments.plan import Plan
from sim2real.pipeline.folders import load_grounding

VARIANTS = {
    "reach": [{"kp": 12, "latency": 0.028}, {"kp": 24, "latency": 0.04}, {"kp": 32, "latency": 0.004}],
    "push": [
        {"kp": 12, "latency": 0.028, "camera_lag": 0.2},
        {"kp": 24, "latency": 0.04, "camera_lag": 0.06, "dropouts": 0.1},
        {"kp": 20, "latency": 0.004, "camera_lag": 0.3, "camera_noise": 0.004},
    ],
    "pick_place": [
        {"gains": 0.6, "camera_lag": 0.15},
        {"gains": 1.3, "camera_lag": 0.06, "dropouts": 0.1},
        {"gains": 0.4, "camera_lag": 0.25, "camera_noise": 0.004},
    ],
}
"""The drivers' options, by seed. The method was tuned on their defaults, and not on these."""

SCRIPTS = {
    "reach": (arm_scripts.Reach, [(0, 0.25, 0.5, 0.75, 1), (2, 3, 4, 6, 8)]),
    "push": (arm_scripts.Push, [(0.03, 0.06, 0.1), (0.04, 0.05), (0.2, 0.5)]),
    "pick_place": (arm_scripts.PickPlace, [(0.008, 0.012, 0.02)]),
}
"""Each with the gains that are searched, in the simulator as the default method grounded it."""

EPISODES = 50
_SO101 = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll"]
_TRUTH = "--set=real.driver_options.truth=truth.json"
_KEPT = ("return", "cost", "cost_limit", "success_rate", "rest_error", "guard_share", "forecast", "warnings")


class ArmRun(Run):
    benchmark = "arms_at_work"

    def result(self) -> dict[str, Any]:
        by_method = {"default": self._whole_run, "script": self._script}
        result = by_method.get(self._cell.method, self._rival)()
        return result | {"truth": json.loads((self._folder / "truth.json").read_text())}

    def _whole_run(self) -> dict[str, Any]:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        run = self._step("run", "run", "robot.yaml", "--out=run", "--yes")
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return self._evaluate("run") | {
            "cpu_seconds": round(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime),
            "megabytes": after.ru_maxrss // 1024,
            "round": run["round"],
            "objects": run["grounding"]["parameters"] | run["grounding"]["sensors"],
        }

    def _rival(self) -> dict[str, Any]:
        """It reads the default method's log only to print its validation."""
        log = self._folder_of("default") / "run/round-1/recording"
        return self._evaluate(
            self._train("policy", f"--log={log}"), "--force", "--set=real.guard.speed_scale=1"
        )

    def _evaluate(self, policy: str, *flags: str) -> dict[str, Any]:
        """A forecast is of the targets that `reach` draws, and the driver's truth of those that it gives."""
        evaluation = "evaluate", policy, "--on=real", f"--episodes={EPISODES}", "--yes", *flags
        if self._cell.robot == "reach":
            targets = f"--set=real.driver_options.targets={_targets(self._cell.seed)}"
            self._step("deployed", "deploy", policy, "--episodes=35", targets, _TRUTH, "--yes", *flags)
            real = self._step("real", *evaluation) if self._cell.method == "default" else {}
        else:
            real = self._step("real", *evaluation, _TRUTH)
        real.get("forecast", {}).pop("terms", None)
        return {key: real[key] for key in _KEPT if key in real}

    def _script(self) -> dict[str, Any]:
        task = self._cell.robot
        kind, choices = SCRIPTS[task]
        changes = {
            "real.driver_options.truth": str(self._folder / "truth.json"),
            "real.guard.first_contact": False,
        }
        if task == "reach":
            changes |= {"task.action": "target", "real.driver_options.targets": _targets(self._cell.seed)}
        config = sim2real.load_config(self._folder / "robot.yaml", changes)
        if task == "reach":  # so that a target may lead its joint as far as the policy's
            config = sim2real.load_config(config, {"task.spread": 1.5})
        groundings = sorted(self._folder_of("default").glob("run/round-*/grounding"))
        grounding = load_grounding(config, groundings[-1])
        embodiment = embodiment_of(config)

        def played(env: Any, gains: tuple[float, ...], episodes: int) -> Tally:
            with closing(env):
                script = kind(env, *gains)
                return tally(env, Player(script.act, script.reset), episodes, seed=1)

        def merit(gains: tuple[float, ...]) -> tuple[float, float]:
            env = embodiment.sim_env("mujoco", 32, grounding)
            if task == "reach":
                env.task._targets = np.array(_targets(seed=9))
                return played(env, gains, 32).terms["reward/nearness"].mean(), 0.0
            result = played(env, gains, 32)
            return result.terms["success"].mean(), -result.lengths.mean()

        gains = max(itertools.product(*choices), key=merit)
        result = played(
            embodiment.loop(Plan(groundings=(grounding,))), gains, 35 if task == "reach" else EPISODES
        )
        return {"gains": gains, "cost": result.costs.mean(), "steps": result.lengths.mean()}

    def _config(self) -> dict[str, Any]:
        """A rival trains in one round, for as many steps as all of the default method's."""
        cell = self._cell
        options: dict[str, Any] = VARIANTS[cell.robot][cell.seed] | {"seed": cell.seed}
        if cell.robot == "pick_place":
            joints = [*(f"joint{number}" for number in range(1, 8)), "finger_joint1"]
            robot = {"model": str(self._robots / "panda/model/panda.xml"), "joints": joints, "tool": "hand"}
            preset, driver, folder = "panda-pick", "Panda", "panda"
        else:
            robot = {
                "model": str(self._robots / "so101/model/so101_new_calib.xml"),
                "joints": _SO101,
                "tool": "gripperframe",
            }
            preset, driver, folder = "so101-push" if cell.robot == "push" else "so101", "So101", "so101"
        options |= {"folder": str(self._robots / folder), "cube": cell.robot != "reach"}
        real = {
            "backend": "driver",
            "driver": f"watched_arms:{driver}",
            "driver_folder": str(HERE),
            "driver_options": options,
        }
        config = {
            "extends": preset,
            "seed": cell.seed + 1,
            "robot": robot,
            "real": real,
            "sim": {"workers": 0},
        }
        if cell.method in ("none", "randomize"):
            usual = sim2real.load_config(preset, {"robot": robot})
            config |= {
                "grounding": {"method": cell.method},
                "train": {"steps": usual.run.rounds * usual.train.steps},
            }
        return config


def _targets(seed: int) -> list[list[float]]:
    """Where the tool is in random poses about home."""
    rig = embodiment_of(sim2real.load_config("so101")).rig
    points = rig.points(np.random.default_rng(100 + seed).uniform(-0.6, 0.6, (200, 5)))[:, -1]
    return points[points[:, 2] > 0.06][:60].round(4).tolist()


def main(robots: str, pattern: str = "") -> None:
    """The rivals need the default method's cell of the same seed."""
    methods = ("default", "script", "none", "randomize")
    cells = [Cell(task, method, seed) for method in methods for seed in range(3) for task in VARIANTS]
    ArmRun.fill(cells, pattern, robots)


if __name__ == "__main__":
    main(*sys.argv[1:])
