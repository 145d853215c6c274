"""The commands that put a policy on the robot, switch its guard, and learn from what it logged."""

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
    ItsConfig,
    ItsGrounding,
    Json,
    OfGuard,
    Out,
    Set,
    Trained,
    Yes,
)
from sim2real.cli.plumbing import command, confirm, load, parse_set, sourced_ros
from sim2real.console import NO_SUCCESS
from sim2real.pipeline.results import FAILED

app = typer.Typer()


@app.command()
def check(
    config: ConfigName,
    policy: Annotated[Path | None, typer.Option(metavar="DIR", help="A training that must fit too.")] = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Test the link to the real robot, without moving it."""
    with command(as_json, summaries.check) as result:
        loaded = load(config, set_)
        from sim2real.pipeline import deployment

        result |= deployment.check(loaded, policy)


@app.command()
def deploy(
    folder: AnyPolicy,
    episodes: Episodes = None,
    correct_with: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A grounding, to correct an ungrounded policy.")
    ] = None,
    config: ItsConfig = None,
    grounding: ItsGrounding = None,
    set_: Set = None,
    as_json: Json = False,
    yes: Yes = False,
    force: Force = False,
) -> None:
    """Run a policy on the real robot, behind the safety guard."""
    with command(as_json, summaries.deploy) as result:
        from sim2real.pipeline import deployment

        result |= deployment.deploy(
            folder,
            episodes,
            parse_set(set_),
            correct_with,
            partial(confirm, yes=yes),
            config=config,
            grounding=grounding,
            force=force,
        )
    if result.get("outcome") == FAILED:
        raise typer.Exit(NO_SUCCESS)


@app.command()
def enable(config: OfGuard = None, set_: Set = None, as_json: Json = False) -> None:
    """Let a waiting or stopped guard drive the robot."""
    _switch(True, config, set_, as_json)


@app.command()
def stop(config: OfGuard = None, set_: Set = None, as_json: Json = False) -> None:
    """Have the guard stop the robot, until it is enabled again."""
    _switch(False, config, set_, as_json)


@app.command()
def diagnose(
    folder: Trained,
    log: Annotated[
        Path | None,
        typer.Option("--log", metavar="LOG", help="The run's log. Unset, DIR's newest deployment."),
    ] = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Say why a run on legs went badly, and what mends it."""
    with command(as_json, summaries.diagnose) as result:
        result |= sim2real.diagnose(folder, log, parse_set(set_))


@app.command()
def adapt(
    folder: Trained,
    out: Out,
    log: Annotated[
        Path | None, typer.Option("--log", metavar="LOG", help="A deployment's log. Unset, DIR's newest.")
    ] = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Ground again on what a deployment logged, and train on from its policy."""
    with command(as_json, summaries.adapt) as result:
        from sim2real.pipeline import adapting

        result |= adapting.adapt(folder, out, log, parse_set(set_))


def _switch(on: bool, config: str | None, assignments: list[str] | None, as_json: bool) -> None:
    with command(as_json, summaries.switch) as result:
        from sim2real.pipeline.switching import switch

        link = {} if config else {"real.backend": sourced_ros()}
        result |= switch(on, config, link | parse_set(assignments))
