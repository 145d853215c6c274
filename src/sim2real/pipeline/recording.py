"""`record`."""

import math

from sim2real.config import Config, ConfigSource, load_config
from sim2real.core.errors import InputError, telling_what_is_saved
from sim2real.core.files import as_path, locked
from sim2real.embodiments import embodiment_of
from sim2real.live.transport import Graph
from sim2real.pipeline.folders import StrPath
from sim2real.pipeline.policies import fitted, load_policy, warn_of
from sim2real.pipeline.results import RecordResult


def record(config: ConfigSource, out: StrPath, seconds: float, policy: StrPath | None = None) -> RecordResult:
    """Drive the real robot for `seconds`, and append its commands and its motion to the log `out`.

    It follows test signals, or the policy in the folder `policy`, and stays inside `record.area`.
    """
    return record_on(None, load_config(config), out, seconds, policy)


def record_on(
    graph: Graph | None, config: Config, out: StrPath, seconds: float, policy: StrPath | None
) -> RecordResult:
    """As a node of `graph`, if one is given, beside that graph's guard."""
    if not 0 < seconds < math.inf:
        raise InputError(f"seconds must be a positive number, not {seconds}")
    driving = None if policy is None else load_policy(policy)
    if driving:
        config = fitted(config, driving)
        warn_of(driving)
    with (
        locked(as_path(out)),
        telling_what_is_saved(f"What was driven is saved in {out}, which `record` can add to."),
    ):
        embodiment_of(config).record(as_path(out), max(1, round(seconds * config.task.rate)), driving, graph)
    return {"log": str(out), "seconds": seconds}
