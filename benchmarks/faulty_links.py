"""For `faults.py`: a deployment on each link, with a robot that fails on request.

Run as a script, this is the program that deploys on a driver, and goes on after each stop.
"""

import json
import math
import os
import signal
import sys
import threading
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import sim2real
from sim2real.core.topics import ENABLE, Delivery, Topic, plain
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.safety.client import GuardLost
from sim2real.transports import backends

from processes import Processes
from ros2_graph import Domain
from ros_graph import Graph
from support import ROOT
from toy_drivers import RealTime

SENSOR_TIMEOUT = 0.3
SETTINGS = {f"real.guard.{name}_timeout": SENSOR_TIMEOUT for name in ("pose", "scan", "blind")} | {
    "real.guard.dead_man_button": 0,
    "real.guard.speed_scale": 0.1,
    "task.steps": 100_000,
}


class Rig(ABC):
    overrides: dict[str, Any]
    commands: list[tuple[float, bool]]
    """When each reached the robot, and whether it moves."""

    @abstractmethod
    def launch(self) -> None: ...

    @abstractmethod
    def pid(self, node: str) -> int: ...

    @abstractmethod
    def inject(self, fault: str) -> None:
        """Nothing is the cure."""

    @abstractmethod
    def enable(self) -> None: ...

    @abstractmethod
    def end(self) -> None:
        """What is left of the deployment."""


class OnRos(Rig):
    """The demo's stand-in node, and the two nodes of a deployment."""

    def __init__(self, folder: Path, run: Path, link: str) -> None:
        self._run, self._held, self.commands = run, 1, []
        if link == "ros1":
            self._ros, self.overrides = Graph(folder), SETTINGS | {"real.backend": "ros"}
            self._ros.start_master()
            self._ros._processes.pop().kill()  # the tests' listener, which would only add load
        else:
            self._ros = Domain(folder, link)
            self.overrides = SETTINGS | {"real.backend": "ros2", "real.ros2.transport": link}
        os.environ.update(self._ros.env)
        config = sim2real.load_config("demo", self.overrides)
        self._graph = graph = backends.join(config.real)
        self._start("standin_robot", config="demo")
        robot = embodiment_of(config).link()
        commands = robot.command()._replace(others=(), delivery=Delivery.EVERY)
        graph.subscribe(commands, lambda command: self.commands.append((time.monotonic(), any(command))))
        self._faults = graph.publisher(plain("standin_robot/faults", "String"))
        self._e_stop, self._request = graph.publisher(robot.e_stop()), graph.publisher(robot.request())
        joy = graph.publisher(Topic("joy", ("sensor_msgs/Joy",), lambda held: {"buttons": [held]}))

        def hold() -> None:
            while graph.is_open:
                joy(self._held)
                time.sleep(0.03)

        threading.Thread(target=hold, daemon=True).start()

    def launch(self) -> None:
        nodes = ("safety_guard", "policy_runner")
        self._nodes = {node: self._start(node, run=self._run, autostart="true") for node in nodes}

    def pid(self, node: str) -> int:
        return self._nodes[node].pid

    def inject(self, fault: str) -> None:
        self._held = int(fault != "dead man")
        if fault == "nan action":
            self._request((math.nan, 0.0))
        elif fault != "dead man":
            self._e_stop(fault == "e_stop")
            self._faults("" if fault == "e_stop" else fault)

    def enable(self) -> None:
        self._graph.set_switch(ENABLE, True)

    def end(self) -> None:
        for process in self._nodes.values():
            process.kill()
            process.wait()

    def close(self) -> None:
        self._graph.leave()
        self._ros.close()

    def _start(self, node: str, **parameters: object) -> Any:
        parameters["set"] = " ".join(f"{key}={value}" for key, value in self.overrides.items())
        if isinstance(self._ros, Graph):
            words = [f"_{key}:={value}" for key, value in parameters.items()]
        else:
            words = ["--ros-args", *(f"--param={key}:={value}" for key, value in parameters.items())]
        return self._ros.start(ROOT / "nodes" / node, *words)


class TimedDriver(RealTime):
    """The tests' real-time driver, with a dead-man button. It writes when it got each command to a pipe."""

    def __init__(self, diary: str) -> None:
        super().__init__(diary)
        self._travelled, self._pipe = math.inf, os.open(f"{diary}.pipe", os.O_WRONLY)

    def send(self, command: Any) -> None:
        super().send(command)
        os.write(self._pipe, f"{time.monotonic()} {int(command.any())}\n".encode())

    def read(self) -> dict[str, Any]:
        return super().read() | {"buttons": [self._fault != "dead man"], "e_stop": self._fault == "e_stop"}

    def _note(self, kind: str, value: Any) -> None:
        pass


class OnDriver(Rig):
    def __init__(self, folder: Path, run: Path) -> None:
        self._run, self._processes, self._orders = run, Processes(folder), folder / "diary.fault"
        driver = {"driver": "faulty_links:TimedDriver", "driver_folder": str(Path(__file__).parent)}
        real = driver | {"backend": "driver", "driver_options": {"diary": str(folder / "diary")}}
        self.overrides, self.commands = SETTINGS | {"real": real}, []
        self.inject("")
        os.mkfifo(pipe := folder / "diary.pipe")

        def listen() -> None:
            for line in os.fdopen(os.open(pipe, os.O_RDWR)):
                moment, moves = line.split()
                self.commands.append((float(moment), moves == "1"))

        threading.Thread(target=listen, daemon=True).start()

    def launch(self) -> None:
        self._program = self._processes.start(sys.executable, __file__, self._run, json.dumps(self.overrides))

    def pid(self, node: str) -> int:
        (self._guard,) = psutil.Process(self._program.pid).children()
        return self._guard.pid if node == "safety_guard" else self._program.pid

    def inject(self, fault: str) -> None:
        names = {"pose_nan": "nan", "scan_blind": "blind"}
        self._orders.with_suffix(".new").write_text(names.get(fault, fault))
        self._orders.with_suffix(".new").replace(self._orders)

    def enable(self) -> None:
        backends.switch_guard(sim2real.load_config("demo", self.overrides).real, True)

    def end(self) -> None:
        self._program.kill()
        self._program.wait()
        with suppress(psutil.NoSuchProcess):
            self._guard.kill()

    def close(self) -> None:
        self._processes.close()


def deploy_again_and_again(run: Path, overrides: dict[str, Any]) -> None:
    config, policy = sim2real.load_config(run / "config.yaml", overrides), sim2real.load_policy(run)
    orders = Path(f"{config.real.driver_options['diary']}.fault")
    with sim2real.make(config, on="real") as env:
        while True:
            try:
                observation, _ = env.reset()
                while True:
                    spoilt = math.nan if orders.read_text() == "nan action" else 1
                    observation, *_ = env.step(spoilt * policy.act(observation))
            except GuardLost:
                return
            except sim2real.SafetyStop:
                time.sleep(0.05)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs begin deaf to it
    with suppress(KeyboardInterrupt):
        deploy_again_and_again(Path(sys.argv[1]), json.loads(sys.argv[2]))
