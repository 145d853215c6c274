"""The ROS front end: each node reads its own parameters and calls the pipeline."""

import logging
import os
import shlex
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from sim2real import summaries
from sim2real.config import Config, load_config, parse_overrides
from sim2real.console import INTERRUPTED, NO_SUCCESS, front_end
from sim2real.core.errors import InputError, SafetyStop
from sim2real.core.playing import Player
from sim2real.core.topics import GUARD, METRICS, RESULT
from sim2real.core.transport import Publish
from sim2real.embodiments.catalogue import embodiment_of, robot_for_node
from sim2real.grounding.grounding import Grounding
from sim2real.logs.transcript import transcribed
from sim2real.pipeline import deployment, folders, policies, stored_forecast
from sim2real.pipeline.admission import admit, announce
from sim2real.pipeline.measures import warnings_on_guard
from sim2real.pipeline.recording import record_with
from sim2real.pipeline.results import FAILED
from sim2real.safety.client import GuardLost, SwitchedOff
from sim2real.safety.node import GuardNode
from sim2real.transports import ros1, ros2
from sim2real.transports.graph import Graph
from sim2real.transports.ros1.roslaunch import Roslaunch
from sim2real.transports.ros2.arguments import Arguments

log = logging.getLogger(__name__)

_TIME_TO_HEAR = 0.5  # seconds for the last result to reach its subscribers


def trainer() -> None:
    with _node("trainer") as node:
        from sim2real.pipeline.seeds import train_seeds
        from sim2real.pipeline.training import train_with

        config = node.config()
        graph = node.join(config)
        publish = graph.publisher(METRICS)
        if config.train.target == "real":
            raise InputError("train on the real robot with `sim2real train`, which asks before it moves")
        out = node.required("out")
        grounding = node.optional("grounding")
        start_from = node.optional("start_from")
        seeds = node.count("seeds")
        if seeds:
            log.info(summaries.seeds(train_seeds(config, out, seeds, grounding, start_from)))
            return
        result = train_with(
            config,
            out,
            folders.load_grounding(config, grounding),
            start_from=start_from,
            on_epoch=lambda row: publish((graph.name, row)),
        )
        log.info(summaries.train(result))


def sim_robot() -> None:
    with _node("sim_robot") as node:
        config = node.config()
        robot_for_node(config).simulation.simulator_node(node.join(config)).spin()


def standin_robot() -> None:
    with _node("standin_robot") as node:
        config = node.config()
        standin = robot_for_node(config).standin_node(node.join(config))
        log.info("The stand-in is running, and takes commands on %s", config.real.topics.command)
        standin.spin()


def safety_guard() -> None:
    with _node(GUARD) as node:
        if node.text("run"):
            config = node.admitted()[0].config
        elif node.text("policy"):
            config = load_config(node.config(), {"real.backend": node.backend})
            config = admit(policies.for_config(node.text("policy"), config), node.flag("force")).config
        else:
            config = node.config()
        graph = node.join(config)
        GuardNode(robot_for_node(config).link(), graph, node.flag("autostart"), f"{graph.name}/enable").spin()


def recorder() -> None:
    with _node("recorder") as node:
        config = load_config(node.config(), {"real.backend": node.backend})
        out = node.required("out")
        seconds = node.number("seconds")
        graph = node.join(config)
        graph.await_clock()
        result = record_with(
            config,
            out,
            seconds,
            node.optional("policy"),
            force=node.flag("force"),
            grounding=node.optional("grounding"),
            graph=graph,
        )
        log.info(summaries.record(result))


def policy_runner() -> None:
    """Do one job each time that the guard is enabled, and tell `RESULT` how it ended."""
    with _node("policy_runner") as node, transcribed() as transcript:
        trained, correction = node.admitted()
        episodes = node.count("episodes")
        announce(trained.config)
        graph = node.join(trained.config)
        tell = graph.publisher(RESULT)
        tell("waiting")
        graph.await_clock()
        env, watch = deployment.deployed(trained, correction, transcript, graph)
        with closing(env):
            while True:
                try:
                    played = deployment.job(
                        env, _telling(trained.policy.player, tell), trained.config, watch, episodes
                    )
                except GuardLost:
                    raise
                except SafetyStop as stop:
                    log.warning("%s. %s", stop, watch.what_is_saved())
                    tell("cancelled" if isinstance(stop, SwitchedOff) else "stopped")
                    continue
                watch.switch_off()
                for warning in warnings_on_guard(played, is_explained=bool(watch.warnings)):
                    log.warning("%s", warning)
                outcome = deployment.outcome_of(played, embodiment_of(trained.config).metrics) or "finished"
                log.info("The job has %s.", outcome)
                tell(outcome)
                if not node.flag("repeat"):
                    time.sleep(_TIME_TO_HEAR)
                    raise SystemExit(NO_SUCCESS if outcome == FAILED else 0)


def _telling(player: Player, tell: Publish) -> Player:
    """The player, telling "running" as it is reset, which happens only once an episode is under way."""

    def reset(rows: Any) -> None:
        tell("running")
        player.reset(rows)

    return player._replace(reset=reset)


class _Node:
    """A node's parameters, and its way onto the graph.

    ROS 1 has a node's parameters on its master. ROS 2 has them on its command line, before it joins.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._ros1 = None
        self._parameter: Callable[[str, Any], Any]
        if ros2.was_launched():
            self.backend = "ros2"
            self._parameter = Arguments.parse(sys.argv).parameters.get
        else:
            self._ros1 = ros1.join(name, anonymous=False)
            self._ros1.interrupt_on_shutdown()
            self.backend = "ros"
            self._parameter = self._ros1.parameter

    def join(self, config: Config) -> Graph:
        return self._ros1 or ros2.join(config.real.ros2, self._name)

    def text(self, name: str) -> str:
        return str(self._parameter(name, ""))

    def optional(self, name: str) -> str | None:
        return self.text(name) or None

    def flag(self, name: str) -> bool:
        return self.text(name).lower() == "true"

    def count(self, name: str) -> int | None:
        """A parameter that is a positive whole number; or None, if it is not set."""
        value = self.text(name)
        if value and not (value.isdecimal() and int(value)):
            raise InputError(f"{name} must be a whole number, at least 1, and not '{value}'")
        return int(value) if value else None

    def number(self, name: str) -> float:
        value = self.required(name)
        try:
            return float(value)
        except ValueError:
            raise InputError(f"{name} must be a number, and not '{value}'") from None

    def required(self, name: str) -> str:
        value = self.text(name)
        if not value:
            raise InputError(f"the parameter ~{name} is not set")
        return value

    def overrides(self) -> dict[str, Any]:
        try:
            return parse_overrides(shlex.split(self.text("set")))
        except ValueError as error:
            raise InputError(f"set: {error}") from error

    def config(self) -> Config:
        return load_config(self.required("config"), self.overrides())

    def admitted(self) -> tuple[policies.Trained, Grounding | None]:
        """The training in the parameter `run` and its correction, if it may drive the robot on this graph."""
        trained = policies.open_trained(
            self.required("run"),
            self.overrides() | {"real.backend": self.backend},
            self.optional("config"),
            self.optional("grounding"),
        )
        trained, correction = deployment.with_correction(trained, self.optional("correct_with"))
        # A node makes no forecast of its own, so that the guard and the policy's node go by the same one.
        forecast = stored_forecast.load(trained)
        return deployment.admitted(trained, self.flag("force"), correction, forecast).trained, correction


@contextmanager
def _node(name: str) -> Iterator[_Node]:
    roslaunch = None
    try:
        with front_end():
            if not ros2.was_launched():
                # roslaunch starts nodes in ROS_HOME, but the user's paths are relative to their shell's.
                os.chdir(os.environ.get("PWD", "."))
                roslaunch = Roslaunch.of_this_node()
            if roslaunch:
                roslaunch.check_arguments()
            yield _Node(name)
    except SystemExit as ending:
        if roslaunch and ending.code not in (0, INTERRUPTED):
            roslaunch.fail()
        raise
    except Exception:
        if not roslaunch:
            raise
        traceback.print_exc()  # while roslaunch is there to show it
        roslaunch.fail()
        raise SystemExit(1) from None
