"""An environment, as the pipeline sees it. Its real side is a second one, `real.env`."""

from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from sim2real.core.arrays import take
from sim2real.core.errors import InputError
from sim2real.core.seeds import derive
from sim2real.core.vec_env import Player, VecEnv
from sim2real.embodiments.base import Deployment, Embodiment, RealSide
from sim2real.embodiments.gym import logs
from sim2real.embodiments.gym.grounding import FieldsFit, GroundedVecEnv, Regression, doubts, fit_inverse
from sim2real.embodiments.gym.logs import Transitions
from sim2real.embodiments.gym.real import RealEnv
from sim2real.envs.external import ExternalVecEnv
from sim2real.envs.from_gymnasium import gymnasium_adapters
from sim2real.envs.from_pettingzoo import pettingzoo_adapters
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.results import Errors, GroundResult
from sim2real.live.link import Findings
from sim2real.live.transport import Graph
from sim2real.recordings.marker import check_source, mark

if TYPE_CHECKING:
    from sim2real.runs.policy import Policy

_SIMULATED_STEPS = 20_000
_STEPS_TO_FIND_A_COST = 5000


class Gym(Embodiment):
    fits: ClassVar = {"fields": FieldsFit}

    def interface(self) -> dict[str, Any]:
        return {"env": self.config.env, "control": self.config.agents.control}

    def gives_cost(self) -> bool:
        """Some environments give a cost only in the steps that have one, so play at random for a while."""
        generator = np.random.default_rng(0)
        with closing(self.sim_env("env", 1, None)) as env:
            env.reset(0)
            for _ in range(_STEPS_TO_FIND_A_COST):
                env.restart(env.step(env.spaces.random_actions(env.count, generator)).ended)
                if env.has_given_cost:
                    return True
        return False

    @property
    def simulator(self) -> str:
        return "env"

    def robots_at_once(self, backend: str) -> int:
        return 8

    def sim_env(self, backend: str, count: int, grounding: Grounding | None, device: str = "cpu") -> VecEnv:
        return _grounded(self._make(str(self.config.env), self.config.env_options, count), grounding)

    def watched(self, on: str, deployment: Deployment, show: bool, video: Path | None) -> VecEnv:
        from sim2real.embodiments.gym.filming import Filmed

        if show and video:
            raise InputError("an environment is either shown or filmed, as it has one render_mode")
        mode = {"render_mode": "human" if show else "rgb_array"}
        if on == "real":
            bare = self._make(name := str(self.config.real.env), mode, 1)
            env: VecEnv = RealEnv(bare, name) if self.real.is_live else bare
        else:
            bare = self._make(str(self.config.env), self.config.env_options | mode, 1)
            env = _grounded(bare, deployment.grounding)
        return Filmed(env, bare.picture, bare.frame_period, video) if video else env

    @property
    def real(self) -> RealSide:
        if not (name := self.config.real.env):
            raise InputError(
                "with `env`, the real side is the environment that real.env names, and that is unset"
            )
        if self.config.real.backend == "standin":
            return RealSide("stand-in")
        return RealSide("real environment", f"whatever the environment '{name}' drives", real_time=True)

    def real_env(self, count: int) -> VecEnv:
        may_be_hardware, name = self.real.is_live, str(self.config.real.env)
        env = self._make(name, {}, count)
        return RealEnv(env, name) if may_be_hardware else env

    def check(self) -> Findings:
        """It is made and closed. Even a reset might move it."""
        with closing(self.real_env(1)) as real, closing(self.sim_env("env", 1, None)) as simulated:
            alike = real.spaces.codecs == simulated.spaces.codecs
        problem = f"{self.config.real.env} has other observations or actions than {self.config.env}"
        return Findings([] if alike else [problem], [], [])

    def record(self, out: Path, steps: int, policy: "Policy | None", graph: Graph | None = None) -> None:
        if graph:
            self._has_no_nodes()
        check_source(out, self.source)
        earlier = [logs.read(out)] if (out / logs.STEPS_FILE).exists() else []
        seed = derive(self.config.seed, f"recording after {sum(len(log.episode) for log in earlier)} steps")
        rows: list[tuple[Any, ...]] = []
        try:
            with closing(self.real_env(1)) as env:
                rows.extend(islice(_explore(env, seed, policy), steps))
        finally:
            if rows:  # whatever ended the drive, it is kept
                mark(out, self.source)
                logs.write(out, logs.in_turn([*earlier, _as_log(rows)]))

    def deployed(
        self,
        policy: "Policy",
        correction: Grounding | None,
        deployment: Deployment,
        graph: Graph | None = None,
    ) -> tuple[VecEnv, Player]:
        if graph:
            self._has_no_nodes()
        if correction:
            raise InputError(
                "correcting actions needs a robot's physical model; train with --grounding instead"
            )
        return self.real_env(1), policy.player

    def seconds_in(self, log: Path) -> float:
        return len(logs.read(log).episode) / self.config.task.rate

    def grounding_keys(self) -> dict[str, Any]:
        return {"env": self.config.env}

    def ground(self, logs: list[Path]) -> Grounding:
        settings, (real, simulated) = self.config.grounding, self._beside_the_simulator(logs)
        fields, count = self._fields(real), len(real.episode)
        history_length = 1 + round(settings.memory * self.config.task.rate)
        if count < 20 * history_length:
            raise InputError(
                f"too few steps to fit and validate a model: record {20 * history_length} at the very least"
            )

        generator = np.random.default_rng(derive(self.config.seed, "forward"))
        fitted = np.arange(count) < (1 - settings.held_out) * count
        validated = FieldsFit.of(take(real, fitted), fields, history_length, generator)
        ungrounded = FieldsFit.of(simulated, fields, 1, generator)
        held_out = take(real, ~fitted)
        before, after = ungrounded.errors(held_out), validated.errors(held_out)
        return Grounding(
            method="fields",
            fitted_for=self.grounding_keys(),
            forward=FieldsFit.of(real, fields, history_length, generator),
            inverses={"env": fit_inverse(simulated, fields, generator).as_stored()},
            coverage=np.array([count / self.config.task.rate]),
            validation={"ungrounded": before, "grounded": after},
            warnings=doubts(before, after),
        )

    def describe(self, grounding: Grounding) -> GroundResult:
        return {
            "method": grounding.method,
            "seconds": round(float(grounding.coverage.sum()), 1),
            "parameters": {},
            "units": {},
            "meanings": {},
            "ungrounded": grounding.validation["ungrounded"],
            "grounded": grounding.validation["grounded"],
            "verdict": grounding.verdict,
            "warnings": grounding.warnings,
            "advice": [],
        }

    def replay(self, log: Path, grounding: Grounding | None) -> Errors:
        """An environment cannot be put in a logged state, so a model of it takes each step in its place."""
        real, simulated = self._beside_the_simulator([log])
        fit = grounding.forward if grounding else None
        if not isinstance(fit, FieldsFit):
            generator = np.random.default_rng(derive(self.config.seed, "forward"))
            fit = FieldsFit.of(simulated, self._fields(real), 1, generator)
        return fit.errors(real) | {"windows": len(real.episode)}

    def _make(self, name: str, options: dict[str, Any], count: int) -> ExternalVecEnv:
        if self.config.agents.control:
            return ExternalVecEnv(pettingzoo_adapters(name, options, count))
        return ExternalVecEnv(gymnasium_adapters(name, options, count, self.config.env_vectorized))

    def _beside_the_simulator(self, paths: list[Path]) -> tuple[Transitions, Transitions]:
        """The logs, and as many random steps of the simulator as it takes to learn it."""
        real = logs.in_turn([logs.read(path) for path in paths])
        with closing(self.sim_env("env", 1, None)) as env:
            widths = env.spaces.observation_size, len(env.spaces.low)
            if (real.observation.shape[1], real.action.shape[1]) != widths:
                raise InputError(f"the log's observations or actions are not those of {self.config.env}")
            rows = list(islice(_explore(env, derive(self.config.seed, "inverse"), None), _SIMULATED_STEPS))
        return real, _as_log(rows)

    def _fields(self, steps: Transitions) -> list[int]:
        size = steps.observation.shape[1]
        if max(chosen := list(self.config.grounding.fields or range(size))) >= size:
            raise InputError(f"grounding.fields: {self.config.env} has only {size} observation fields")
        return chosen


def _grounded(env: VecEnv, grounding: Grounding | None) -> VecEnv:
    if not (grounding and isinstance(grounding.forward, FieldsFit)):
        return env
    return GroundedVecEnv(env, grounding.forward, Regression.model_validate(grounding.inverses["env"]))


def _explore(env: VecEnv, seed: int, policy: "Policy | None") -> Iterator[tuple[Any, ...]]:
    """Rows of `Transitions`, from following `policy`, or from holding random actions for random spells."""
    spaces, generator, episode = env.spaces, np.random.default_rng(seed), 0
    if spaces.choices or spaces.team > 1:
        raise InputError("grounding an `env` needs one agent, with continuous actions")
    if policy:
        policy.check_spaces(spaces)
    observation, action = env.reset(seed), np.array(spaces.low, np.float32)
    while True:
        if policy:
            action = policy.player.act(observation)[0]
        elif generator.random() < 0.3:
            action = spaces.random_actions(1, generator)[0].astype(np.float32)
        step = env.step(action[None])
        yield episode, observation[0], action, step.observation[0]
        observation = env.restart(step.ended)
        episode = episode + int(step.ended[0])
        if policy and step.ended[0]:
            policy.reset()


def _as_log(rows: list[tuple[Any, ...]]) -> Transitions:
    return Transitions(*map(np.array, zip(*rows, strict=True)))


EMBODIMENT = Gym
