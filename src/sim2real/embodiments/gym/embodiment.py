"""An environment, as the pipeline sees it. Its real side is a second one, `real.env`."""

from collections.abc import Mapping
from contextlib import closing
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sim2real.core import plugins
from sim2real.core.errors import InputError
from sim2real.core.seeds import derive
from sim2real.core.vec_env import VecEnv
from sim2real.embodiments.base import NO_NODES, Embodiment, RealSide, log_source
from sim2real.embodiments.gym.grounder import GymGrounder
from sim2real.embodiments.interfaces import Simulation
from sim2real.embodiments.parts import NOT_AIMED
from sim2real.embodiments.plan import Plan
from sim2real.grounding.grounding import Grounding
from sim2real.integrations.external import ExternalVecEnv
from sim2real.integrations.from_gymnasium import gymnasium_adapters
from sim2real.integrations.from_pettingzoo import pettingzoo_adapters
from sim2real.integrations.gym import logs
from sim2real.integrations.gym.exploring import as_log, explore
from sim2real.integrations.gym.grounding import FieldsFit, GroundedVecEnv, Regression
from sim2real.integrations.gym.real import RealEnv
from sim2real.logs.marker import check_source, mark
from sim2real.safety.link import Findings
from sim2real.transports.graph import Graph

if TYPE_CHECKING:
    from sim2real.runs.policy import Policy

_STEPS_TO_FIND_A_COST = 5000


class _EnvSimulation(Simulation):
    backend = "env"

    def robots_at_once(self, backend: str) -> int:
        return 8


class _NoMetrics:
    """An environment gives only a reward and costs."""

    ends_with_success = True

    def measures(self, means: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {}

    def faults(self, measures: Mapping[str, float]) -> list[str]:
        return []


class Gym(Embodiment):
    simulation = _EnvSimulation()
    metrics = _NoMetrics()

    @cached_property
    def grounder(self) -> GymGrounder:
        return GymGrounder(self.config, lambda: self.sim_env("env", 1, None))

    def interface(self) -> dict[str, Any]:
        return {"env": self.config.env, "control": self.config.agents.control}

    def gives_cost(self) -> bool:
        """Whether a cost shows in random play. Some environments give one only in the steps that have it."""
        generator = np.random.default_rng(0)
        with closing(self.sim_env("env", 1, None)) as env:
            env.reset(0)
            for _ in range(_STEPS_TO_FIND_A_COST):
                env.restart(env.step(env.spaces.random_actions(env.count, generator)).ended)
                if env.has_given_cost:
                    return True
        return False

    def sim_env(self, backend: str, count: int, grounding: Grounding | None, device: str = "cpu") -> VecEnv:
        return _grounded(self._make(str(self.config.env), self.config.env_options, count), grounding)

    def loop(self, plan: Plan) -> VecEnv:
        """Open the environment, with no guard: whatever it drives must look after itself."""
        if plan.graph:
            raise InputError(NO_NODES)
        if plan.correction:
            raise InputError(
                "correcting actions needs a robot's physical model; train with --grounding instead"
            )
        if plan.show and plan.video:
            raise InputError("an environment is either shown or filmed, as it has one render_mode")
        mode = {"render_mode": "human" if plan.show else "rgb_array"} if plan.show or plan.video else {}
        if plan.backend:
            bare = self._make(str(self.config.env), self.config.env_options | mode, plan.count)
            env = _grounded(bare, plan.groundings[0])
        else:
            may_be_hardware = self.real.is_live
            bare = self._make(str(self.config.real.env), mode, plan.count)
            env = RealEnv(bare, str(self.config.real.env)) if may_be_hardware else bare
        if not plan.video:
            return env
        from sim2real.report.gym_film import FilmedEnv

        return FilmedEnv(env, bare.picture, bare.frame_period, plan.video)

    @property
    def real(self) -> RealSide:
        name = self.config.real.env
        if not name:
            raise InputError(
                "with `env`, the real side is the environment that real.env names, and that is unset"
            )
        if self.config.real.backend == "standin":
            return RealSide("stand-in")
        return RealSide("real environment", f"whatever the environment '{name}' drives", real_time=True)

    def check(self) -> Findings:
        """Make the real environment, compare its spaces, and close it. Even a reset might move it."""
        with closing(self.loop(Plan())) as real, closing(self.sim_env("env", 1, None)) as simulated:
            alike = real.spaces.codecs == simulated.spaces.codecs
        problem = f"{self.config.real.env} has other observations or actions than {self.config.env}"
        return Findings([] if alike else [problem], [], [])

    def record(
        self,
        out: Path,
        steps: int,
        policy: "Policy | None",
        graph: Graph | None = None,
        grounding: Grounding | None = None,
    ) -> None:
        if graph:
            raise InputError(NO_NODES)
        if grounding and not policy:
            raise InputError(NOT_AIMED)
        check_source(out, log_source(self.config))
        earlier = [logs.read(out)] if (out / logs.STEPS_FILE).exists() else []
        seed = derive(self.config.seed, f"recording after {sum(len(log.episode) for log in earlier)} steps")
        rows: list[tuple[Any, ...]] = []
        try:
            with closing(self.loop(Plan())) as env:
                rows.extend(islice(explore(env, seed, policy), steps))
        finally:
            if rows:  # whatever ended the drive, it is kept
                mark(out, log_source(self.config))
                logs.write(out, logs.in_turn([*earlier, as_log(rows)]))

    def _make(self, name: str, options: dict[str, Any], count: int) -> ExternalVecEnv:
        if ":" in name or self.config.agents.control:
            plugins.look_for(name, self.config.task.folder)
        if self.config.agents.control:
            return ExternalVecEnv(pettingzoo_adapters(name, options, count))
        return ExternalVecEnv(gymnasium_adapters(name, options, count, self.config.env_vectorized))


def _grounded(env: VecEnv, grounding: Grounding | None) -> VecEnv:
    if not (grounding and isinstance(grounding.forward, FieldsFit)):
        return env
    return GroundedVecEnv(env, grounding.forward, Regression.model_validate(grounding.inverses["env"]))
