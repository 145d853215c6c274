"""The ROS front end: each node reads its private parameters and calls the pipeline."""

import logging
import os
import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

import sim2real
from sim2real import summaries
from sim2real.config import Config, load_config, parse_overrides
from sim2real.console import front_end
from sim2real.core.errors import InputError, SafetyStop
from sim2real.pipeline import assembly, deployment, recording
from sim2real.pipeline.folders import load_trained
from sim2real.robots import geometry
from sim2real.robots.base import Rig
from sim2real.ros import session
from sim2real.ros.guard import GuardNode
from sim2real.ros.robot import GuardLost, RosRobot
from sim2real.ros.robot_node import RobotNode, SimulatorNode

log = logging.getLogger(__name__)


def trainer() -> None:
    with _node("trainer"):
        config, out = _config(), _text("out")
        log.info(
            summaries.train(sim2real.train(config, out, session.parameter("grounding", "") or None))
        )


def sim_robot() -> None:
    with _node("sim_robot"):
        from sim2real.robots.bullet import BulletRobot

        config = _config()
        SimulatorNode(
            BulletRobot(_with_full_lidar(config), 1, config.sim.solver), config.real.topics
        ).spin()


def standin_robot() -> None:
    with _node("standin_robot"):
        from sim2real.robots.standin import POSE_PERIOD, StandinRobot

        config = _config()
        robot = StandinRobot(
            replace(_with_full_lidar(config), period=POSE_PERIOD), 1, config.real.standin
        )
        RobotNode(robot, config.real.topics).spin()


def safety_guard() -> None:
    with _node("safety_guard"):
        config = (
            load_trained(_text("run"), _overrides())[0]
            if session.parameter("run", "")
            else _config()
        )
        autostart = session.parameter("autostart", False) is True
        GuardNode(assembly.rig_of(config), config.real.topics, config.real.guard, autostart).spin()


def recorder() -> None:
    with _node("recorder"):
        seconds = float(_text("seconds"))
        log.info(
            summaries.record(
                recording.record_from(_guarded_robot, _config(), _text("out"), seconds, None)
            )
        )


def policy_runner() -> None:
    with _node("policy_runner"):
        config, policy = load_trained(_text("run"), _overrides())
        with closing(_guarded_robot(config)) as robot:
            while True:
                try:
                    deployment.drive(config, policy, robot, episodes=None)
                except GuardLost:
                    raise
                except (
                    SafetyStop
                ) as stop:  # the next episode waits until the guard is enabled again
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


def _guarded_robot(config: Config) -> RosRobot:
    return RosRobot(assembly.rig_of(config), config.real.topics, config.real.guard)


def _with_full_lidar(config: Config) -> Rig:
    lidar = config.spec.lidar
    return replace(
        assembly.rig_of(config),
        ray_angles=tuple(geometry.fan(lidar.beams, lidar.field_of_view).tolist()),
    )
