"""The commands that write a file to take elsewhere."""

from pathlib import Path
from typing import Annotated

import typer

import sim2real
from sim2real import summaries
from sim2real.cli.options import ConfigName, Json, Set, Trained
from sim2real.cli.plumbing import command, load, parse_set

app = typer.Typer()


@app.command()
def export(
    folder: Trained,
    out: Annotated[Path, typer.Option(metavar="FILE.onnx", help="The file to write.")],
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Write the policy as ONNX, with normalisation, clipping and scaling inside."""
    with command(as_json, summaries.export) as result:
        from sim2real.pipeline import deployment

        result |= deployment.export(folder, out, parse_set(set_))


@app.command()
def export_model(
    config: ConfigName,
    grounding: Annotated[Path, typer.Option(metavar="DIR", help="A folder that `ground` or `run` wrote.")],
    out: Annotated[Path, typer.Option(metavar="FILE.xml", help="The file to write.")],
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Write a jointed robot's grounded model as MJCF, with a table of its actuators."""
    with command(as_json, summaries.export_model) as result:
        result |= sim2real.export_model(load(config, set_), grounding, out)


@app.command()
def markers(
    config: ConfigName,
    out: Annotated[Path, typer.Option(metavar="FILE.pdf", help="The file to write.")] = Path("markers.pdf"),
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Write the markers to print, by which a webcam tracks an arm's objects."""
    with command(as_json, summaries.export) as result:
        from sim2real.pipeline.markers import markers

        result |= markers(load(config, set_), out)


@app.command()
def report(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Folders that `run`, `train` or `ground` wrote.")
    ],
    config: Annotated[
        str | None, typer.Option("--config", metavar="CONFIG", help="The config that `ground` was given.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Unset, report.html in the first folder.")
    ] = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Write one self-contained HTML page."""
    with command(as_json, summaries.report) as result:
        from sim2real.pipeline import reporting

        result |= reporting.report(folders, out, parse_set(set_), config)


@app.command()
def bundle(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder that a command wrote, or one that holds several.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.zip", help="Unset, NAME-bundle.zip in the current folder.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Zip a folder's logs and results, for a bug report."""
    with command(as_json, summaries.bundle) as result:
        from sim2real.pipeline import bundling

        result |= bundling.bundle(folder, out)
