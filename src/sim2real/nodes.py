"""The ROS front end: each node reads its private parameters and calls the pipeline."""

import itertools
import logging
import os
import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from sim2real import summaries
from sim2real.config import Config, load_config, parse_overrides
from sim2real.console import front_end
from sim2real.core.errors import InputError, SafetyStop
from sim2real.embodiments import embodiment_of
from sim2real.live.guard_client import GuardLost
from sim2real.live.guard_node import GuardNode
from sim2real.live.ros1 import session
from sim2real.live.ros1.transport import Ros1
from sim2real.live.topics import GUARD, METRICS
from sim2real.pipeline import deployment, folders, policies
from sim2real.pipeline.recording import record_on

log = logging.getLogger(__name__)


def trainer() -> None:
    with _node("trainer") as ros:
        from sim2real.pipeline.training import train_with

        config, publish = _config(ros), ros.publisher(METRICS)
        if config.train.target == "real":
            raise InputError("train on the real robot with `sim2real train`, which asks before it moves")
        grounding = folders.load_grounding(config, ros.parameter("~grounding", "") or None)
        result = train_with(
            config, _text(ros, "out"), grounding, on_epoch=lambda row: publish((ros.name, row))
        )
        log.info(summaries.train(result))


def sim_robot() -> None:
    with _node("sim_robot") as ros:
        embodiment_of(_config(ros)).simulator_node(ros).spin()


def standin_robot() -> None:
    with _node("standin_robot") as ros:
        embodiment_of(_config(ros)).standin_node(ros).spin()


def safety_guard() -> None:
    with _node(GUARD) as ros:
        run = ros.parameter("~run", "")
        config, policy = policies.load_trained(run, _overrides(ros)) if run else (_config(ros), None)
        policies.warn_of(policy)
        autostart = ros.parameter("~autostart", False) is True
        GuardNode(embodiment_of(config).link(), ros, autostart, f"{ros.name}/enable").spin()


def recorder() -> None:
    with _node("recorder") as ros:
        ros.await_clock()
        result = record_on(ros, _config(ros), _text(ros, "out"), float(_text(ros, "seconds")), None)
        log.info(summaries.record(result))


def policy_runner() -> None:
    with _node("policy_runner") as ros:
        ros.await_clock()
        trained = policies.open_trained(_text(ros, "run"), _overrides(ros) | {"real.backend": "ros"})
        deployment.warn_before_deploying(trained)
        config, (env, player, watch) = trained.config, deployment.deployed(trained, None, ros)
        with closing(env):
            for number in itertools.count(1):
                try:
                    deployment.episode(env, player, config.seed, number)  # waits until the guard is enabled
                except GuardLost:
                    raise
                except SafetyStop as stop:
                    log.warning("%s. %s", stop, deployment.what_is_saved(watch))


@contextmanager
def _node(name: str) -> Iterator[Ros1]:
    with front_end():
        # roslaunch starts nodes in ROS_HOME, but the user's paths are relative to their shell's folder.
        os.chdir(os.environ.get("PWD", "."))
        ros = Ros1(name, anonymous=False)
        session.interrupt_on_shutdown()
        yield ros


def _text(ros: Ros1, name: str) -> str:
    if not (value := str(ros.parameter(f"~{name}", ""))):
        raise InputError(f"the parameter ~{name} is not set")
    return value


def _overrides(ros: Ros1) -> dict[str, Any]:
    try:
        return parse_overrides(shlex.split(ros.parameter("~set", "")))
    except ValueError as error:
        raise InputError(f"set: {error}") from error


def _config(ros: Ros1) -> Config:
    return load_config(_text(ros, "config"), _overrides(ros))
