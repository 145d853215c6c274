"""The command line: parse, call the pipeline, print. Imports wait until a command needs them."""

from typing import Annotated

import typer

from sim2real.cli.commands import deploying, exporting, stages, starting

app = typer.Typer(
    help="Train a robot's controller in a simulator grounded on real driving, under a cost limit.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for group in (starting, stages, deploying, exporting):  # in the order of --help
    app.add_typer(group.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"sim2real {version('sim2real')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print it, and exit.")
    ] = False,
) -> None: ...
