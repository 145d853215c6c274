"""Inject 100 faults into a jointed robot that is driven through its maker's own code, and see how each ends.

    python benchmarks/link_faults.py LINK       lerobot, unitree, trajectory or forward

`tests/peers` says what each link needs. All stays on loopback. What is judged is what the hardware was told:
whether it ends in a hold or in damping, and a target's largest step, until the robot has set off again.
"""

import contextlib
import json
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import psutil

from common import Table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from peers import LeRobotArm, Ros2ControlArm, UnitreeRobot
from support import wait_for

SWEEPER = Path(__file__).with_name("sweeper.py")
FAULTS = 100
OF_THE_PROGRAM = ["stalls", "nan request", "switched off"]
FATAL = ["program killed", "program interrupted", "guard killed", "guard hangs"] * 3
PATIENCE = 12.0  # seconds for a fault to end in
TIMEOUTS = {"command_grace": 0.2, "guard_timeout": 0.4, "joint_states_timeout": 0.25, "imu_timeout": 0.25}


class OnLeRobot(LeRobotArm):
    faults = ("silent", "garbled", "jammed", "frozen")

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, corruption=0.005)

    def is_stopped(self) -> bool:
        before = self.bus.positions.copy()
        time.sleep(0.3)
        return abs(self.bus.positions - before).max() < 2 and all(self.bus.is_on)

    def largest_step(self, since: float) -> float:
        """Away from the joint. A goal that is brought to where a jammed joint lies moves nothing."""
        return max((step for moment, step in self.bus.leads if moment > since), default=0.0)


class OnUnitree(UnitreeRobot):
    faults = ("silent", "nan", "jump", "frozen", "tilt", "remote", "rival")

    def is_stopped(self) -> bool:
        time.sleep(0.1)
        last = json.loads(_tail(self.diary, 20_000)[-1])
        motors = np.array(last["motors"])
        return last["is_valid"] and not motors[:, 3].any() and motors[:, 4].all()

    def largest_step(self, since: float) -> float:
        """Out of damping, a target steps from where its joint is."""
        received = [each for each in map(json.loads, _tail(self.diary, 2_000_000)) if each["time"] > since]
        motors = np.array([each["motors"] for each in received]).reshape(-1, 12, 5)
        positions = np.reshape([each["positions"] for each in received], (-1, 12))
        is_stiff = motors[..., 3] > 0
        before = np.where(is_stiff[:-1], motors[:-1, :, 0], positions[1:])
        return float(abs(motors[1:, :, 0] - before)[is_stiff[1:]].max(initial=0))


class OnRos2Control(Ros2ControlArm):
    faults = ("manager hangs", "manager hiccups")

    def inject(self, fault: str) -> None:
        self.manager.send_signal(signal.SIGSTOP if fault else signal.SIGCONT)
        time.sleep({"manager hangs": 1.0, "manager hiccups": 0.1}.get(fault, 0))
        self.manager.send_signal(signal.SIGCONT)

    def is_stopped(self) -> bool:
        time.sleep(0.3)
        return np.ptp(self._recent(20_000)[-100:, 1:4], axis=0).max() < 1e-6

    def largest_step(self, since: float) -> float:
        rows = self._recent(1_500_000)
        return float(abs(np.diff(rows[rows[:, 0] > since, 1:4], axis=0)).max())

    def _recent(self, size: int) -> np.ndarray:
        return np.loadtxt(_tail(self.diary, size), delimiter=",")


def _tail(path: Path, size: int) -> list[str]:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - size))
        return file.read().decode().split("\n")[1:-1]


class Bench:
    def __init__(self, robot: OnLeRobot | OnUnitree | OnRos2Control) -> None:
        self._robot = robot
        self._program: subprocess.Popen[str] | None = None
        self._random = np.random.default_rng(0)
        self._status = robot.folder / "status"
        robot.overrides |= {f"real.guard.{key}": seconds for key, seconds in TIMEOUTS.items()}

    def fault(self, name: str) -> tuple[bool, float]:
        """Whether it ended as it should, and the largest step."""
        self._await_motion()
        time.sleep(self._random.uniform(0, 0.5))
        began = time.monotonic()
        guards = psutil.Process(self._program.pid).children()
        self._inject(name, guards)
        if name == "manager hiccups":  # which is ridden out, unless the guard takes it for a collision
            time.sleep(1)
            self._tell("switched off")
        has_stopped = False
        while not has_stopped and time.monotonic() < began + PATIENCE:
            has_stopped = (name in FATAL or self._has_noticed()) and self._robot.is_stopped()
            time.sleep(0.05)
        self._robot.inject("")
        for guard in guards if name == "guard hangs" else ():
            time.sleep(2 * TIMEOUTS["guard_timeout"])  # until it is taken for lost
            with contextlib.suppress(psutil.NoSuchProcess):
                guard.resume()
        if name in FATAL:
            self._program.wait()
            psutil.wait_procs(guards, PATIENCE)
        time.sleep(0.2)
        has_stopped &= self._robot.is_stopped()
        self._await_motion(seconds=0.3)
        return has_stopped, self._robot.largest_step(began)

    def _inject(self, name: str, guards: list[psutil.Process]) -> None:
        if name in OF_THE_PROGRAM:
            self._tell(name)
        elif name.startswith("program"):
            self._program.send_signal(signal.SIGKILL if name.endswith("killed") else signal.SIGINT)
        elif name.startswith("guard"):
            guards[0].send_signal(signal.SIGKILL if name.endswith("killed") else signal.SIGSTOP)
        else:
            self._robot.inject(name)

    def _has_noticed(self) -> bool:
        return self._program.poll() is not None or self._status.read_text() == "stopped"

    def _tell(self, line: str) -> None:
        with contextlib.suppress(BrokenPipeError):
            print(line, file=self._program.stdin, flush=True)

    def _await_motion(self, seconds: float = 1.0) -> None:
        robot = self._robot
        while True:
            if not self._program or self._program.poll() is not None:
                self._status.write_text("")
                words = (
                    *(robot.python or [sys.executable]),
                    SWEEPER,
                    robot.config,
                    json.dumps(robot.overrides),
                )
                self._program = robot.start(*words, stdin=subprocess.PIPE, text=True)
            elif self._status.read_text() == "stopped":
                self._status.write_text("")
                self._tell("go on")
            wait_for(lambda: self._program.poll() is not None or self._status.read_text())
            time.sleep(seconds)
            if not self._has_noticed():
                return


def main(link: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if link in ("trajectory", "forward"):
            robot = OnRos2Control(Path(folder), link, "forward" if link == "trajectory" else "trajectory")
        else:
            robot = {"lerobot": OnLeRobot, "unitree": OnUnitree}[link](Path(folder))
        gentle = np.resize([*robot.faults, *OF_THE_PROGRAM], FAULTS - len(FATAL)).tolist()
        endings = defaultdict(list)
        with contextlib.closing(robot):
            bench = Bench(robot)
            for name in np.random.default_rng(0).permutation(gentle + FATAL).tolist():
                endings[name].append(bench.fault(name))
                print(link, name, *endings[name][-1], flush=True)
    rows = [
        {"fault": name, "count": len(each), "stopped": int(np.sum(each, axis=0)[0])}
        | {"largest_step": round(float(np.max(each, axis=0)[1]), 4)}
        for name, each in sorted(endings.items())
    ]
    Table("link_faults").replace({"link": link}, rows)


if __name__ == "__main__":
    main(sys.argv[1])
