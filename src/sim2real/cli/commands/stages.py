"""The stages from a recording to an evaluated policy, and `run`, which does them all."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import sim2real
from sim2real import summaries
from sim2real.cli.options import (
    AnyPolicy,
    ConfigName,
    Episodes,
    Force,
    GroundingFolder,
    ItsConfig,
    ItsGrounding,
    Json,
    Out,
    Set,
    Where,
    Yes,
)
from sim2real.cli.plumbing import command, confirm, load, parse_set

app = typer.Typer()


@app.command()
def run(
    config: ConfigName,
    out: Out,
    set_: Set = None,
    as_json: Json = False,
    yes: Yes = False,
    force: Force = False,
) -> None:
    """Record, ground, train and evaluate. Repeated, it goes on where it stopped."""
    with command(as_json, summaries.run) as result:
        loaded = load(config, set_)
        from sim2real.pipeline import running

        result |= running.run(loaded, out, before_moving=lambda: confirm(loaded, yes), force=force)


@app.command()
def record(
    config: ConfigName,
    out: Annotated[Path, typer.Option(metavar="LOG", help="The log folder to append to.")],
    seconds: Annotated[float, typer.Option(metavar="S", help="How long to drive.")],
    policy: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Drive with this training's policy.")
    ] = None,
    grounding: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Aim a jointed robot's signals where this is unsure.")
    ] = None,
    listen: Annotated[
        bool, typer.Option("--listen", help="Send nothing, while someone else drives.")
    ] = False,
    set_: Set = None,
    as_json: Json = False,
    yes: Yes = False,
    force: Force = False,
) -> None:
    """Drive the real robot, and log its commands and its motion."""
    with command(as_json, summaries.record) as result:
        loaded = load(config, set_)
        from sim2real.pipeline.recording import record_with

        result |= record_with(
            loaded,
            out,
            seconds,
            policy,
            force=force,
            grounding=grounding,
            listen=listen,
            before_moving=partial(confirm, yes=yes),
        )


@app.command()
def ground(
    config: ConfigName,
    log: Annotated[
        list[Path],
        typer.Option(
            "--log",
            metavar="LOG",
            help="A bag, a LeRobot dataset, a folder of CSV files, or a folder of those; repeatable.",
        ),
    ],
    out: Out,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Fit and validate the models that make the simulator move like the robot."""
    with command(as_json, summaries.ground) as result:
        loaded = load(config, set_)
        result |= sim2real.ground(loaded, log, out)


@app.command()
def replay(
    config: ConfigName,
    log: Annotated[
        Path, typer.Option("--log", metavar="LOG", help="A bag, a folder of CSV files, or a folder of those.")
    ],
    grounding: GroundingFolder = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Measure how far the simulator strays from a log."""
    with command(as_json, summaries.replay) as result:
        loaded = load(config, set_)
        result |= sim2real.replay(loaded, log, grounding)


@app.command()
def train(
    config: ConfigName,
    out: Out,
    grounding: GroundingFolder = None,
    start_from: Annotated[Path | None, typer.Option(metavar="DIR", help="A training to begin from.")] = None,
    seeds: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Train with this many seeds, and report on all.")
    ] = None,
    set_: Set = None,
    as_json: Json = False,
    yes: Yes = False,
    force: Force = False,
) -> None:
    """Train a policy, or resume from the backup in --out."""
    with command(as_json, summaries.seeds if seeds else summaries.train) as result:
        loaded = load(config, set_)
        from sim2real.pipeline.folders import load_grounding
        from sim2real.pipeline.training import train_with

        if not seeds:
            models = load_grounding(loaded, grounding)
            ask = partial(confirm, yes=yes)
            result |= train_with(loaded, out, models, start_from=start_from, force=force, before_moving=ask)
            return
        if loaded.train.target == "real":
            confirm(loaded, yes)
        result |= sim2real.train_seeds(loaded, out, seeds, grounding, start_from, force=force)


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="ONNX, TorchScript or a LEAPP bundle.")],
    config: Annotated[str, typer.Option("--config", metavar="CONFIG", help="The robot's config.")],
    out: Out,
    layout: Annotated[
        Path | None, typer.Option(metavar="FILE", help="What it sees and does, unless it says so itself.")
    ] = None,
    grounding: GroundingFolder = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Make a walking policy from another tool a training folder, and try it in the simulator."""
    with command(as_json, summaries.import_policy) as result:
        result |= sim2real.import_policy(file, load(config, set_), out, layout, grounding)


@app.command()
def evaluate(
    folder: AnyPolicy,
    on: Annotated[Where, typer.Option(help="The training's simulator, or the real robot.")] = Where.sim,
    episodes: Episodes = None,
    show: Annotated[bool, typer.Option("--show", help="Watch in the simulator's window.")] = False,
    video: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Film into a .mp4, .gif or .webp file.")
    ] = None,
    config: ItsConfig = None,
    grounding: ItsGrounding = None,
    set_: Set = None,
    as_json: Json = False,
    yes: Yes = False,
    force: Force = False,
) -> None:
    """Measure a policy's return and cost."""
    with command(as_json, summaries.evaluate) as result:
        from sim2real.pipeline.evaluation import evaluate_with
        from sim2real.pipeline.policies import open_trained

        overrides = parse_set(set_)
        ask = partial(confirm, yes=yes)
        trained = open_trained(folder, overrides, config, grounding)
        result |= evaluate_with(
            trained, on.value, episodes, overrides, show=show, video=video, before_moving=ask, force=force
        )
