"""`train`."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing

from sim2real.config import Config, ConfigSource, load_config
from sim2real.core.devices import capacity, choose_device
from sim2real.core.errors import InputError, telling_what_is_saved
from sim2real.core.files import as_path
from sim2real.core.threads import tuned_numpy
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.grounding.forecast import cost_margin, unknown
from sim2real.grounding.grounding import Grounding
from sim2real.learning import trainer
from sim2real.learning.learner import Learner, Phase, is_finished
from sim2real.learning.settings import TrainSettings
from sim2real.pipeline.admission import announce, refuse_if_unfit
from sim2real.pipeline.batch_sizes import batch_scale, scaled
from sim2real.pipeline.folders import StrPath, load_grounding
from sim2real.pipeline.kept_settings import as_begun, with_its_history, with_its_workers, with_the_layers_of
from sim2real.pipeline.outputs import Outputs
from sim2real.pipeline.phases import phases_of
from sim2real.pipeline.policies import for_config, warn_of, warnings_of
from sim2real.pipeline.results import TrainResult
from sim2real.pipeline.resuming import open_backup, prepare_folder
from sim2real.pipeline.shortcomings import check_has_its_cost
from sim2real.pipeline.warm_start import starting_from, warm_start
from sim2real.runs.folder import RunFolder
from sim2real.runs.metrics import Row
from sim2real.runs.progress import progress_bar
from sim2real.runs.wandb import wandb_log

log = logging.getLogger(__name__)


def train(
    config: ConfigSource,
    out: StrPath,
    grounding: StrPath | None = None,
    start_from: StrPath | None = None,
    *,
    force: bool = False,
) -> TrainResult:
    """Train in the folder `out`, or go on from the backup there.

    `start_from` is another training's folder, whose networks a new one begins with. On the real robot,
    `force` starts from a policy that would be refused.
    Gives `steps`, `steps_per_second`, `resumed_from_step`, the kept policy's `return` and `cost`, and
    `warnings`: why the grounding is doubtful, and whether the policy is useless or over the limit.
    """
    config = load_config(config)
    return train_with(config, out, load_grounding(config, grounding), start_from=start_from, force=force)


def train_with(
    config: Config,
    out: StrPath,
    grounding: Grounding | None,
    *,
    start_from: StrPath | None = None,
    force: bool = False,
    before_moving: Callable[[Config], None] = announce,
    phases: list[Phase] | None = None,
    on_epoch: Callable[[Row], None] = lambda row: None,
) -> TrainResult:
    started = time.monotonic()
    folder = RunFolder(as_path(out))
    if start_from and (not folder.has_backup or as_path(start_from).exists()):
        config = starting_from(start_from, config)
    if config.train.target == "real":
        _check_real_start(config, folder, grounding, start_from, force)
    for warning in embodiment_of(config).own_code.check():
        log.warning("%s", warning)
    if not folder.has_backup:
        check_has_its_cost(config)
    device = choose_device(config.device)
    with folder.locked(), ExitStack() as logging_to_folder:
        config = with_its_workers(as_begun(config, folder), folder)
        if start_from and not folder.has_backup:
            config = with_the_layers_of(start_from, config)
        config = with_its_history(config, folder, grounding, start_from)
        backup = open_backup(folder, config, grounding)
        state = backup["learner"]
        outputs = Outputs(config, grounding, folder)
        first_step = state["steps"] if state else 0

        def begin_writing() -> None:
            logging_to_folder.enter_context(folder.logging())
            prepare_folder(folder, config, grounding)
            warn_of(None, grounding)

        if state:
            begin_writing()
        if not (state and is_finished(first_step, state["best"], config.train)):
            if config.train.target == "real":
                before_moving(config)
            if not state:
                backup["scale"] = batch_scale(config, capacity(device))
            sized = scaled(config, backup.get("scale", 1))
            phases = phases or phases_of(sized, grounding, device, folder.path)
            saved = f"Every finished epoch is saved in {out}: repeat the command to go on."
            with (
                telling_what_is_saved(lambda: saved),
                closing(
                    Learner(phases, _allowing_for(grounding, sized), config.seed, device, state)
                ) as learner,
            ):
                if start_from and not state:
                    warm_start(start_from, config, learner)
                if not state:  # only now can nothing more refuse a new training
                    begin_writing()
                opening = f"Resuming from step {first_step}" if state else "Training"
                log.info("%s on %s, %s", opening, device, "grounded" if grounding else "ungrounded")
                with (
                    wandb_log(config.train.wandb, folder.path, config.dotted()) as send,
                    progress_bar(config.train.steps, first_step, config.train.cost_limit) as show,
                    tuned_numpy(),
                ):
                    backup = trainer.train(learner, folder, backup, outputs.write, [show, send, on_epoch])
        shortcomings = outputs.export_best(backup)  # a killed process may have exported a later one
        state = backup["learner"]
        best = state["best"]
        scores = "step {steps}, return {return:.2f}, cost {cost:.2f}".format(**best)
        log.info("%s policy: %s", "Kept" if shortcomings else "Best", scores)
        for shortcoming in shortcomings:
            log.warning("%s", shortcoming)
    result: TrainResult = {
        "steps": state["steps"],
        "steps_per_second": (state["steps"] - first_step) / (time.monotonic() - started),
        "resumed_from_step": first_step,
        "return": best["return"],
        "cost": best["cost"],
        "warnings": warnings_of(None, grounding) + shortcomings,
    }
    if "success_rate" in best:
        result["success_rate"] = best["success_rate"]
    return result


def _check_real_start(
    config: Config, folder: RunFolder, grounding: Grounding | None, start_from: StrPath | None, force: bool
) -> None:
    """Raise `InputError` unless a training on the real side begins with a policy that may drive it."""
    if grounding:
        raise InputError("a grounding corrects the simulator, and train.target is real")
    if folder.has_backup:
        return
    if start_from:
        refuse_if_unfit(for_config(start_from, config), force)
    elif embodiment_of(config).real.needs_trained_policy:
        raise InputError("a new policy would drive the robot at random; give --start-from a trained one")


def _allowing_for(grounding: Grounding | None, config: Config) -> TrainSettings:
    """The training's settings, which aim further under the cost limit the less the grounding explains."""
    margin = cost_margin(config.train.cost_margin, grounding)
    settings = config.train.model_copy(update={"cost_margin": margin})
    # The multiplier lags behind so low an aim. But a limit under 1 is of rare events, which would shake it.
    if grounding and (settings.cost_limit or 0) >= 1:
        gains = settings.multiplier
        brisker = {"integral": 2 * gains.integral, "largest_error": gains.largest_error / 3}
        settings = settings.model_copy(update={"multiplier": gains.model_copy(update=brisker)})
    if grounding and unknown(grounding) and config.train.cost_limit:
        log.info(
            "The grounding leaves motion unexplained, so training aims at a cost of %.2g", settings.cost_aim
        )
    return settings
