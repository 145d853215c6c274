"""A short training on the planar simulator, which shows that a device learns, and how fast."""

import math
import time
from contextlib import closing

from sim2real.config import load_config
from sim2real.core.devices import capacity
from sim2real.core.errors import Sim2RealError
from sim2real.core.threads import tuned_numpy
from sim2real.learning.learner import Learner
from sim2real.learning.selection import deterministic, score
from sim2real.pipeline.batch_sizes import scaled
from sim2real.pipeline.phases import phases_of
from sim2real.pipeline.results import SelfTest

_UNTIMED = 4  # epochs, in which code is compiled or captured
_LEAST_EPOCHS = 12
_LEAST_GAIN = 5.0  # of return. An untrained policy gets about 0, and a trained one over 40
_SETTINGS = {"sim.backend": "planar", "train.steps": 10**12, "train.cost_limit": None}


def self_test(device: str, seconds: float) -> SelfTest:
    config = scaled(load_config("demo", _SETTINGS), capacity(device))
    (phase,) = phases_of(config, None, device)
    with closing(Learner([phase], config.train, config.seed, device, None)) as learner, tuned_numpy():

        def mean_return() -> float:
            assert phase.open_for_evaluation
            with closing(phase.open_for_evaluation()) as env:
                return score(env, deterministic(learner.algorithm, env), env.count, config.seed).mean_return

        before = mean_return()
        for _ in range(_UNTIMED):
            learner.epoch()
        started = time.monotonic()
        first_step = learner.steps
        epochs = _UNTIMED
        while epochs < _LEAST_EPOCHS or time.monotonic() - started < seconds:
            learner.epoch()
            epochs += 1
        speed = (learner.steps - first_step) / (time.monotonic() - started)
        after = mean_return()
    if not (math.isfinite(after) and after > before + _LEAST_GAIN):
        raise Sim2RealError(
            f"the self-test did not learn on {device}: its return went from {before:.1f} to {after:.1f}"
        )
    return {"device": device, "steps_per_second": speed, "return_before": before, "return_after": after}
