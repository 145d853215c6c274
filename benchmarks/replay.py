"""Replay error on logs of physical robots, and the time that `ground` takes.

    python benchmarks/replay.py LOGS

LOGS holds turtlebot3/, neato/, f1tenth/ and robotino/, each with a `fit` and a `check` log.
docs/benchmarks.md says where they come from.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import sim2real
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.pipeline.folders import load_grounding
from sim2real.wheeled.grounding.monitor import Monitor
from sim2real.wheeled.simulators.factory import learned_inverse

from common import save


def replayed(logs: Path, preset: str, work: Path) -> dict[str, dict[str, float]]:
    fit, check = (next((logs / preset).glob(f"{name}*")) for name in ("fit", "check"))
    sim2real.ground(preset, fit, work / preset)
    return {
        "ungrounded": sim2real.replay(preset, check),
        "grounded": sim2real.replay(preset, check, work / preset),
        "monitor": monitored(preset, check, work / preset),
    }


def monitored(preset: str, log: Path, grounding: Path) -> dict[str, float]:
    """The greatest mismatch that a deployment would have seen, its limit, and whether it warns."""
    config = sim2real.load_config(preset)
    worst = 0.0
    has_warned = False
    wheeled, fit = embodiment_of(config), load_grounding(config, grounding).forward
    for run in wheeled.grounder.read(log):
        monitor, poses = Monitor(fit, wheeled.rig), run.states["poses"]
        commands = np.column_stack(run.timed_out(fit.command_timeout).commands)
        sent = np.split(commands, np.searchsorted(commands[:, 0], poses.times))
        for before, pose in zip(sent, np.column_stack(poses), strict=False):
            monitor.commands.extend(before)
            monitor.poses.append(pose)
            monitor.update()
            worst = max(worst, monitor.mismatch)
            has_warned |= monitor.has_changed
    return {"worst": round(worst, 3), "limit": round(monitor.limit, 3), "warned": has_warned}


def grounding_time(seconds: int, work: Path) -> float:
    sim2real.record("demo", work / f"log-{seconds}", seconds)
    learned_inverse.cache_clear()
    started = time.monotonic()
    sim2real.ground("demo", work / f"log-{seconds}", work / "timed")
    return round(time.monotonic() - started, 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        times = {seconds: grounding_time(seconds, Path(folder)) for seconds in (300, 3600)}
        errors = {
            preset: replayed(Path(sys.argv[1]), preset, Path(folder))
            for preset in ("turtlebot3", "neato", "f1tenth", "robotino")
        }
    save("replay", errors | {"seconds_to_ground_by_seconds_of_log": times})
