"""`ground` and `replay`."""

from collections.abc import Sequence
from functools import partial
from os import PathLike
from typing import Any

from sim2real.config import Config, ConfigSource, load_config
from sim2real.core.errors import InputError
from sim2real.core.files import as_path
from sim2real.grounding import replay as replaying
from sim2real.grounding.coverage import Coverage
from sim2real.grounding.grounding import Grounding
from sim2real.grounding.physical import parameters
from sim2real.pipeline import assembly, foreign
from sim2real.pipeline.folders import StrPath, load_grounding
from sim2real.recordings.reader import read_log
from sim2real.recordings.recording import Recording
from sim2real.robots.base import Robot
from sim2real.runs.folder import RunFolder


def ground(config: ConfigSource, logs: StrPath | Sequence[StrPath], out: StrPath) -> dict[str, Any]:
    """Fit the robot's forward model and the simulators' inverse models, and store them in `out`.

    Gives the fitted parameters, and the replay error on a held-out stretch before and after.
    """
    from sim2real.grounding import procedure

    config = load_config(config)
    paths = [as_path(path) for path in ([logs] if isinstance(logs, str | PathLike) else logs)]
    if not paths:
        raise InputError("grounding needs at least one log")
    if RunFolder(as_path(out)).has_backup:
        raise InputError(f"{out} holds a training, which a new grounding would spoil; choose another folder")
    if config.env:
        return foreign.ground(config, paths, as_path(out))
    recordings = [_read(config, path) for path in paths]
    as_path(out).mkdir(parents=True, exist_ok=True)  # fail before the work, not after it
    final = assembly.local_backend(config)
    inverses = {
        assembly.simulator_name(config, backend): assembly.inverse_for(config, backend)
        for backend in ("planar", final)
        if config.grounding.method != "none"
    }
    simulator = partial(assembly.bare_simulator, config, final)
    grounding = procedure.ground(
        recordings, assembly.rig_of(config), simulator, inverses, config.grounding, config.seed
    )
    grounding.save(as_path(out))
    return summary(config, grounding)


def summary(config: Config, grounding: Grounding) -> dict[str, Any]:
    task, coverage = assembly.task_of(config), Coverage(config.spec, grounding.coverage)
    return {
        "method": grounding.method,
        "seconds": round(float(coverage.seconds.sum()), 1),
        "parameters": grounding.forward.get("physical", {}),
        "units": {name: row.unit for name, row in parameters(config.spec, config.grounding.memory).items()},
        "ungrounded": grounding.validation["ungrounded"],
        "grounded": grounding.validation["grounded"],
        "advice": coverage.advice(task.command_low, task.command_high),
    }


def replay(config: ConfigSource, log: StrPath, grounding: StrPath | None = None) -> dict[str, Any]:
    """The simulator's mean `position_error` (m) and `heading_error` (rad) after 2 s of a log's commands."""
    config = load_config(config)
    models, backend = load_grounding(config, grounding), assembly.local_backend(config)

    def simulator(count: int) -> Robot:
        return assembly.grounded(
            config, assembly.bare_simulator(config, backend, count), backend, models, stochastic=False
        )

    recording = _read(config, log).resampled(replaying.SAMPLING)
    ages = models.forward.get("ages", 1) if models else 1
    starts, windows = replaying.cut(recording, 1 / config.task.rate, ages)
    return replaying.errors(replaying.play(simulator, windows), windows) | {"windows": len(starts)}


def _read(config: Config, path: StrPath) -> Recording:
    return read_log(as_path(path), config.spec, config.real.topics, config.log)
