"""`record`."""

import math
from collections.abc import Callable

from sim2real.config import Config, ConfigSource, load_config
from sim2real.core.errors import InputError, telling_what_is_saved
from sim2real.core.files import as_path
from sim2real.core.ownership import claim_folder
from sim2real.embodiments.base import log_source
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.logs.marker import check_source, is_ours
from sim2real.logs.transcript import transcribed
from sim2real.pipeline.admission import admit, announce
from sim2real.pipeline.folders import StrPath, load_grounding
from sim2real.pipeline.policies import for_config, warn_of
from sim2real.pipeline.results import RecordResult
from sim2real.transports.graph import Graph


def record(
    config: ConfigSource,
    out: StrPath,
    seconds: float,
    policy: StrPath | None = None,
    *,
    force: bool = False,
    grounding: StrPath | None = None,
    listen: bool = False,
) -> RecordResult:
    """Drive the real robot for `seconds`, and append its commands and its motion to the log `out`.

    It follows test signals, or the policy in the folder `policy`, and stays inside `record.area`.
    `force` runs a policy that a live robot would be refused. With a `grounding`, a jointed robot's test
    signals go where that is unsure. With `listen`, someone else drives, and nothing is sent.
    """
    return record_with(
        load_config(config), out, seconds, policy, force=force, grounding=grounding, listen=listen
    )


def record_with(
    config: Config,
    out: StrPath,
    seconds: float,
    policy: StrPath | None = None,
    *,
    force: bool = False,
    grounding: StrPath | None = None,
    listen: bool = False,
    before_moving: Callable[[Config], None] = announce,
    graph: Graph | None = None,
) -> RecordResult:
    """Record under a loaded config. With a `graph`, it is a node there, beside that graph's guard."""
    if not 0 < seconds < math.inf:
        raise InputError(f"seconds must be a positive number, not {seconds}")
    if policy is not None and grounding is not None:
        raise InputError("a grounding aims test signals, and a policy drives in their place; give only one")
    if listen and not (policy is None and grounding is None):
        raise InputError("while it listens, nothing drives the robot; leave out the policy and the grounding")
    with transcribed() as transcript:
        aim = load_grounding(config, grounding)
        driving = None
        if policy is not None:
            trained = for_config(policy, config)
            driving = trained.policy
            aim = trained.grounding
            warn_of(driving)
            config = admit(trained, force).config
        folder = as_path(out)
        embodiment = embodiment_of(config)
        embodiment.own_code.check()
        steps = max(1, round(seconds * config.task.rate))
        with claim_folder(folder), telling_what_is_saved(lambda: _what_is_saved(out)):
            check_source(folder, log_source(config))
            transcript.save_in(folder, config.to_yaml())
            if listen:
                embodiment.listen(folder, steps)
            else:
                before_moving(config)
                embodiment.record(folder, steps, driving, graph, aim)
    return {"log": str(out), "seconds": seconds}


def _what_is_saved(out: StrPath) -> str:
    if not is_ours(as_path(out)):
        return "Nothing was recorded."
    return f"What was driven is saved in {out}, which `record` can add to."
