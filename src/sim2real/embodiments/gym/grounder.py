"""An environment's logs and groundings, under a config."""

from collections.abc import Callable
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from sim2real.config import Config
from sim2real.core.arrays import take
from sim2real.core.errors import InputError
from sim2real.core.seeds import derive
from sim2real.core.vec_env import VecEnv
from sim2real.grounding.grounder import Grounder, summary
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.results import Errors, GroundResult
from sim2real.grounding.validation import held_out_from, split, validate
from sim2real.grounding.verdict import judge
from sim2real.integrations.gym import logs
from sim2real.integrations.gym.exploring import as_log, explore
from sim2real.integrations.gym.grounding import CRITERIA, FieldsFit, change_of, field_errors, fit_inverse
from sim2real.integrations.gym.logs import Transitions

_SIMULATED_STEPS = 20_000


class GymGrounder(Grounder):
    fits: ClassVar = {"fields": FieldsFit}

    def __init__(self, config: Config, simulator: Callable[[], VecEnv]) -> None:
        """`simulator` makes one ungrounded environment."""
        self.config = config
        self._simulator = simulator

    def seconds_in(self, log: Path) -> float:
        return len(logs.read(log).episode) / self.config.task.rate

    def keys(self) -> dict[str, Any]:
        return {"env": self.config.env}

    def ground(self, logs: list[Path]) -> Grounding:
        settings = self.config.grounding
        real, simulated = self._beside_the_simulator(logs)
        fields = self._fields(real)
        count = len(real.episode)
        history_length = 1 + round(settings.memory * self.config.task.rate)
        if count < 20 * history_length:
            raise InputError(
                f"too few steps to fit and validate a model: record {20 * history_length} at the very least"
            )

        generator = np.random.default_rng(derive(self.config.seed, "forward"))
        steps = np.arange(count)
        masks = split(steps, steps + 1, held_out_from(steps, settings.held_out))
        validated = FieldsFit.of(take(real, masks.training), fields, history_length, generator)
        ungrounded = FieldsFit.of(simulated, fields, 1, generator)
        held_out = take(real, masks.held_out)
        validation = validate(
            change_of(held_out, fields), ungrounded.replay(held_out), validated.replay(held_out), field_errors
        )
        grounding = Grounding(
            method="fields",
            fitted_for=self.keys(),
            forward=FieldsFit.of(real, fields, history_length, generator),
            inverses={"env": fit_inverse(simulated, fields, generator).as_stored()},
            coverage=np.array([count / self.config.task.rate]),
            validation=validation,
        )
        return grounding.with_findings(judge(CRITERIA, validation))

    def describe(self, grounding: Grounding) -> GroundResult:
        return summary(grounding, grounding.coverage.sum())

    def replay(self, log: Path, grounding: Grounding | None) -> Errors:
        """The error after one step. An environment cannot be put in a logged state, so a model stands in."""
        real, simulated = self._beside_the_simulator([log])
        fit = grounding.forward if grounding else None
        if not isinstance(fit, FieldsFit):
            generator = np.random.default_rng(derive(self.config.seed, "forward"))
            fit = FieldsFit.of(simulated, self._fields(real), 1, generator)
        return field_errors(fit.replay(real), change_of(real, fit.fields)) | {"windows": len(real.episode)}

    def _beside_the_simulator(self, paths: list[Path]) -> tuple[Transitions, Transitions]:
        """The logs, and as many random steps of the simulator as it takes to learn it."""
        real = logs.in_turn([logs.read(path) for path in paths])
        with closing(self._simulator()) as env:
            widths = env.spaces.observation_size, len(env.spaces.low)
            if (real.observation.shape[1], real.action.shape[1]) != widths:
                raise InputError(f"the log's observations or actions are not those of {self.config.env}")
            rows = list(islice(explore(env, derive(self.config.seed, "inverse"), None), _SIMULATED_STEPS))
        return real, as_log(rows)

    def _fields(self, steps: Transitions) -> list[int]:
        """The entries of the observation that are grounded."""
        size = steps.observation.shape[1]
        chosen = list(self.config.grounding.fields or range(size))
        if max(chosen) >= size:
            raise InputError(f"grounding.fields: {self.config.env} has only {size} observation fields")
        return chosen
