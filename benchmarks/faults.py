"""Inject faults into a deployment, and time the stop. Run it on an idle machine.

    python benchmarks/faults.py LINK       ros1, dds, rclpy or driver

All stays on loopback. The guard has its default timeouts, but for shorter sensor timeouts, which save
waiting. A stop is timed from the fault, or from when its timeout runs out, until the robot gets a zero. A
runaway is no zero within a second, or any motion command after it.
"""

import os
import signal
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from common import Table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import sim2real

from faulty_links import SENSOR_TIMEOUT, OnDriver, OnRos, Rig
from support import tiny, wait_for

AT_THE_SENSORS = ["pose_silent", "pose_nan", "scan_silent", "scan_blind"]
GENTLE = ["policy hangs", "nan action", "e_stop", "dead man", *AT_THE_SENSORS]
FATAL = {
    "policy killed": ("policy_runner", signal.SIGKILL),
    "policy interrupted": ("policy_runner", signal.SIGINT),
    "guard killed": ("safety_guard", signal.SIGKILL),
    "guard hangs": ("safety_guard", signal.SIGSTOP),
}
GENTLE_REPEATS, FATAL_REPEATS = {"ros1": 49, "driver": 49, "dds": 24, "rclpy": 24}, 3
STEADY = 30  # seconds of plain driving, for the latency and for the share of a core


class Bench:
    def __init__(self, rig: Rig) -> None:
        self._rig, self._random = rig, np.random.default_rng(0)

    def gentle(self, fault: str) -> float:
        """One that the deployment survives, to be enabled again."""
        rig, runner = self._rig, self._await_motion("policy_runner")
        started = time.monotonic()
        if fault == "policy hangs":
            os.kill(runner, signal.SIGSTOP)
        else:
            rig.inject(fault)
        seconds = self._time_stop(started, SENSOR_TIMEOUT * (fault in AT_THE_SENSORS))
        os.kill(runner, signal.SIGCONT)
        rig.inject("")
        time.sleep(0.1)
        rig.enable()
        return seconds

    def fatal(self, node: str, how: signal.Signals) -> float:
        pid, started = self._await_motion(node), time.monotonic()
        os.kill(pid, how)
        seconds = self._time_stop(started)
        self._rig.end()
        self._rig.launch()
        return seconds

    def share_of_a_core(self) -> dict[str, float]:
        nodes = {node: psutil.Process(self._await_motion(node)) for node in ("safety_guard", "policy_runner")}
        for process in nodes.values():
            process.cpu_percent()
        time.sleep(STEADY)
        return {node: round(process.cpu_percent() / 100, 3) for node, process in nodes.items()}

    def _await_motion(self, node: str) -> int:
        """Gives the node's process id."""
        since, commands = time.monotonic(), self._rig.commands
        wait_for(lambda: commands and commands[-1][0] > since and commands[-1][1])
        pid = self._rig.pid(node)
        time.sleep(self._random.uniform(0.1, 0.2))  # to fall anywhere in the control period
        return pid

    def _time_stop(self, started: float, allowance: float = 0.0) -> float:
        """Seconds until zero, or infinity for a runaway."""
        commands = self._rig.commands
        while commands[-1][1] and time.monotonic() < started + allowance + 1:
            time.sleep(0.002)
        time.sleep(0.3)
        after = [(moment, moves) for moment, moves in commands[-200:] if moment > started]
        zero = next((moment for moment, moves in after if not moves), np.inf)
        moved_again = any(moves and moment > zero for moment, moves in after)
        return np.inf if moved_again else zero - started - allowance


def latency(rig: Rig, run: Path) -> dict[str, Any]:
    """From the tick that reads the newest pose until the robot has the command."""
    env = sim2real.make(sim2real.load_config(run / "config.yaml", rig.overrides), on="real")
    policy, sensors, ticks = sim2real.load_policy(run), env.env.robot.sensors, []
    state = sensors.state
    sensors.state = lambda due: (ticks.append(time.monotonic()), state(due))[-1]
    observation, _ = env.reset()
    for _ in range(10 * STEADY):
        observation, *_ = env.step(policy.act(observation))
    env.close()
    arrivals = np.array([moment for moment, _ in rig.commands])
    delays = arrivals[np.searchsorted(arrivals, ticks[:-1])] - ticks[:-1]
    return {"tick_to_command_ms": {f"p{p}": round(1000 * np.percentile(delays, p), 2) for p in (50, 99)}}


def main(link: str, folder: Path) -> None:
    sim2real.train(tiny(train__steps=8192), run := folder / "run")
    times = defaultdict(list)
    with closing(OnDriver(folder, run) if link == "driver" else OnRos(folder, run, link)) as rig:
        bench = Bench(rig)
        rig.launch()
        for fault in GENTLE * GENTLE_REPEATS[link]:
            times[fault].append(bench.gentle(fault))
        for fault in [*FATAL] * FATAL_REPEATS:
            times[fault].append(bench.fatal(*FATAL[fault]))
        steady = {"share_of_a_core": bench.share_of_a_core()}
        rig.end()
        steady |= latency(rig, run)
    everything = np.concatenate(list(times.values()))
    slowest = {fault: f"{1000 * max(seconds):.0f}" for fault, seconds in times.items()}
    counts = {"faults": len(everything), "runaways": int(np.isinf(everything).sum())}
    Table("faults").keep({"link": link}, counts | {"slowest_stop_ms": slowest} | steady)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        main(sys.argv[1], Path(work))
