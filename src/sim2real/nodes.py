"""The ROS front end: each node reads its private parameters and calls the pipeline."""

import logging
import os
import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from sim2real import summaries
from sim2real.config import Config, load_config, parse_overrides
from sim2real.console import front_end
from sim2real.core.errors import InputError, SafetyStop
from sim2real.pipeline import assembly, deployment, folders, node_robots, policies
from sim2real.ros import messages, session
from sim2real.ros.guard import GuardNode
from sim2real.ros.guard_client import GuardLost
from sim2real.ros.robot_node import SimulatorNode
from sim2real.ros.standin_node import StandinNode

log = logging.getLogger(__name__)

_guarded_robot = partial(assembly.ros_robot, own_guard=False)


def trainer() -> None:
    with _node("trainer"):
        from sim2real.pipeline.training import train_with

        config = _config()
        if config.train.target == "real":
            raise InputError("train on the real robot with `sim2real train`, which asks before it moves")
        grounding = folders.load_grounding(config, session.parameter("grounding", "") or None)
        result = train_with(config, _text("out"), grounding, on_epoch=messages.figures_publisher("~metrics"))
        log.info(summaries.train(result))


def sim_robot() -> None:
    with _node("sim_robot"):
        config = _config()
        SimulatorNode(node_robots.simulator(config), config.real.topics).spin()


def standin_robot() -> None:
    with _node("standin_robot"):
        config = _config()
        robot, placement = node_robots.standin(config)
        StandinNode(robot, config.real.topics, placement).spin()


def safety_guard() -> None:
    with _node("safety_guard"):
        run = session.parameter("run", "")
        config = policies.load_trained(run, _overrides())[0] if run else _config()
        GuardNode(assembly.link_of(config), session.parameter("autostart", False) is True).spin()


def recorder() -> None:
    with _node("recorder"):
        from sim2real.pipeline.recording import record_from

        result = record_from(_guarded_robot, _config(), _text("out"), float(_text("seconds")), None)
        log.info(summaries.record(result))


def policy_runner() -> None:
    with _node("policy_runner"):
        config, policy = policies.load_trained(_text("run"), _overrides() | {"real.backend": "ros"})
        with closing(_guarded_robot(config)) as robot:
            driver = deployment.Driver(config, policy, robot)
            while True:
                try:
                    driver.episode()  # waits until the guard is enabled
                except GuardLost:
                    raise
                except SafetyStop as stop:
                    log.warning("%s", stop)


@contextmanager
def _node(name: str) -> Iterator[None]:
    with front_end():
        # roslaunch starts nodes in ROS_HOME, but the user's paths are relative to their shell's folder.
        os.chdir(os.environ.get("PWD", "."))
        session.join(name, anonymous=False)
        session.interrupt_on_shutdown()
        yield


def _text(name: str) -> str:
    if not (value := str(session.parameter(name, ""))):
        raise InputError(f"the parameter ~{name} is not set")
    return value


def _overrides() -> dict[str, Any]:
    try:
        return parse_overrides(shlex.split(session.parameter("set", "")))
    except ValueError as error:
        raise InputError(f"set: {error}") from error


def _config() -> Config:
    return load_config(_text("config"), _overrides())
