"""Gazebo's three stock vehicles, through ROS, from `record` to `evaluate --on real`.

    python benchmarks/outside.py [ros|ros2 [WORLD ...]]

It installs Gazebo, and runs in a private network that has only loopback. Finished steps are not run again.
"""

import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

from common import COMMIT, WORK, Table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from ros2_graph import Domain
from ros_graph import Graph
from support import wait_for

FILES = Path(__file__).with_name("gazebo").absolute()
GAZEBO = Path.home() / ".cache/sim2real/gazebo"
WORLDS = ["diff_drive_skid", "diff_drive", "ackermann_steering"]
SECONDS = 60
EPISODES = 10
_ISOLATED = "SIM2REAL_BENCHMARK_ISOLATED"


class Vehicle:
    def __init__(self, world: str, backend: str) -> None:
        self._backend = backend
        self._world = world
        self._config = FILES / f"{world}.yaml"
        self._folder = WORK / "gazebo" / COMMIT / backend / world
        self._folder.mkdir(parents=True, exist_ok=True)

    def run(self) -> dict[str, Any]:
        config = self._config
        self._record("check", seed=1)
        self._record("log", seed=0)
        replay = "replay", config, "--log", "check"
        fit = self._step("grounding", "ground", config, "--log", "log", "--out", "grounding")
        self._step("train", "train", config, "--grounding", "grounding", "--out", "run")
        return {
            "ungrounded": self._step("ungrounded", *replay),
            "grounded": self._step("grounded", *replay, "--grounding", "grounding"),
            "warnings": fit["warnings"],
            "policy": self._step("real", "evaluate", "run", "--on", "real", "--episodes", EPISODES, "--yes"),
        }

    def _record(self, log: str, seed: int) -> None:
        if not (self._folder / f"{log}.json").exists():  # `record` would append to an unfinished one
            shutil.rmtree(self._folder / log, ignore_errors=True)
        flags = f"--out={log}", f"--seconds={SECONDS}", f"--set=seed={seed}", "--yes"
        self._step(log, "record", self._config, *flags)

    def _step(self, name: str, *words: object) -> dict[str, Any]:
        """What a command printed. One that moves the vehicle gets a fresh Gazebo."""
        kept = self._folder / f"{name}.json"
        if not kept.exists():
            with closing(Graph(self._folder) if self._backend == "ros" else Domain(self._folder)) as ros:
                link = f"--set=real.backend={self._backend}"
                if "--yes" in words:
                    if isinstance(ros, Graph):
                        ros.start_master()
                        ros.run("rosparam", "set", "use_sim_time", "true").check_returncode()
                    ros.start(sys.executable, FILES / "node.py", GAZEBO, self._world, self._backend)
                    wait_for(lambda: not ros.run("sim2real", "check", self._config, link).returncode)
                command = ["sim2real", *map(str, words), link, "--json"]
                kept.write_bytes(subprocess.check_output(command, env=ros.env, cwd=self._folder))
        return json.loads(kept.read_text())


def isolate() -> None:
    """Install Gazebo, and begin again in a private network, since Gazebo announces itself by multicast."""
    if _ISOLATED not in os.environ:
        os.environ[_ISOLATED] = "1"
        subprocess.run(["bash", FILES / "install.sh", GAZEBO], check=True)
        os.execvp("unshare", ["unshare", "--net", "--map-root-user", sys.executable, *sys.argv])
    subprocess.run(["ip", "link", "set", "lo", "up", "multicast", "on"], check=True)
    subprocess.run(["ip", "route", "replace", "224.0.0.0/4", "dev", "lo"], check=True)


def main(backend: str = "ros", *worlds: str) -> None:
    isolate()
    for world in worlds or WORLDS:
        case = {"world": world, "backend": backend}
        Table("gazebo").keep(case, Vehicle(world, backend).run())


if __name__ == "__main__":
    main(*sys.argv[1:])
