"""The commands that come before any stage: `doctor` and `init`."""

from pathlib import Path
from typing import Annotated

import typer

from sim2real import summaries
from sim2real.cli.options import Device, Json, Set
from sim2real.cli.plumbing import command, parse_set, sourced_ros

app = typer.Typer()


@app.command()
def doctor(
    device: Annotated[Device, typer.Option(help="Where the self-test runs.")] = Device.auto,
    seconds: Annotated[float, typer.Option(min=0, metavar="S", help="How long it trains for.")] = 10,
    as_json: Json = False,
) -> None:
    """Say what this machine has, and test how fast it trains."""
    with command(as_json, summaries.doctor) as result:
        from sim2real.pipeline.doctor import doctor

        result |= doctor(device.value, seconds)


@app.command()
def init(
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SOURCE]...", help="A bag, a model, `ros` or `ros2`. Unset, the live graph."),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE.yaml", help="The config to write.")] = Path("robot.yaml"),
    task: Annotated[bool, typer.Option("--task", help="Also write a small task, to make your own.")] = False,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Write a commented config for your robot. Nothing moves."""
    with command(as_json, summaries.init) as result:
        from sim2real.pipeline import describing

        result |= describing.init(sources or [sourced_ros()], out, parse_set(set_), task)
