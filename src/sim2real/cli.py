"""The command line: parse, call the pipeline, print. Imports wait until a command needs them."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import sim2real
from sim2real import summaries
from sim2real.console import NO_SUCCESS, front_end
from sim2real.core.errors import InputError
from sim2real.core.streams import STDERR, STDOUT, redirected
from sim2real.pipeline.results import FAILED

if TYPE_CHECKING:
    from sim2real.config import Config

app = typer.Typer(
    help="Train a robot's controller in a simulator grounded on real driving, under a cost limit.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


class Where(str, Enum):
    sim = "sim"
    real = "real"


class Device(str, Enum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


ConfigName = Annotated[str, typer.Argument(metavar="CONFIG", help="A YAML file or a preset.")]
Trained = Annotated[Path, typer.Argument(metavar="DIR", help="A folder that `train` or `run` wrote.")]
AnyPolicy = Annotated[
    Path, typer.Argument(metavar="DIR", help="A folder that `train` or `run` wrote, or an ONNX file.")
]
ItsConfig = Annotated[
    str | None, typer.Option("--config", metavar="CONFIG", help="The config of an ONNX file.")
]
ItsGrounding = Annotated[Path | None, typer.Option(metavar="DIR", help="The grounding of an ONNX file.")]
OfGuard = Annotated[
    str | None,
    typer.Argument(
        metavar="[CONFIG]", help="The robot's config, or a training's folder. Unset, the sourced ROS."
    ),
]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")]
GroundingFolder = Annotated[Path | None, typer.Option(metavar="DIR", help="A folder that `ground` wrote.")]
Episodes = Annotated[int | None, typer.Option(min=1, metavar="N", help="How many episodes.")]
Set = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a config key; repeatable.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object; all else goes to standard error.")]
Yes = Annotated[bool, typer.Option("--yes", help="Move a live robot without asking first.")]
Force = Annotated[bool, typer.Option("--force", help="Run a policy that a live robot would be refused.")]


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


@app.command()
def doctor(
    device: Annotated[Device, typer.Option(help="Where the self-test runs.")] = Device.auto,
    seconds: Annotated[float, typer.Option(min=0, metavar="S", help="How long it trains for.")] = 10,
    as_json: Json = False,
) -> None:
    """Say what this machine has, and test how fast it trains."""
    with _command(as_json, summaries.doctor) as result:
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
    with _command(as_json, summaries.init) as result:
        from sim2real.pipeline import describing

        result |= describing.init(sources or [_sourced_ros()], out, _overrides(set_), task)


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
    with _command(as_json, summaries.run) as result:
        loaded = _load(config, set_)
        from sim2real.pipeline import running

        result |= running.run(loaded, out, before_moving=lambda: _confirm(loaded, yes), force=force)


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
    with _command(as_json, summaries.record) as result:
        loaded = _load(config, set_)
        from sim2real.pipeline.recording import record_with

        result |= record_with(
            loaded,
            out,
            seconds,
            policy,
            force=force,
            grounding=grounding,
            listen=listen,
            before_moving=partial(_confirm, yes=yes),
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
    with _command(as_json, summaries.ground) as result:
        loaded = _load(config, set_)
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
    with _command(as_json, summaries.replay) as result:
        loaded = _load(config, set_)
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
    with _command(as_json, summaries.seeds if seeds else summaries.train) as result:
        loaded = _load(config, set_)
        from sim2real.pipeline.folders import load_grounding
        from sim2real.pipeline.training import train_with

        if not seeds:
            models = load_grounding(loaded, grounding)
            ask = partial(_confirm, yes=yes)
            result |= train_with(loaded, out, models, start_from=start_from, force=force, before_moving=ask)
            return
        if loaded.train.target == "real":
            _confirm(loaded, yes)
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
    with _command(as_json, summaries.import_policy) as result:
        result |= sim2real.import_policy(file, _load(config, set_), out, layout, grounding)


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
    with _command(as_json, summaries.evaluate) as result:
        from sim2real.pipeline.evaluation import evaluate_with
        from sim2real.pipeline.policies import open_trained

        overrides = _overrides(set_)
        ask = partial(_confirm, yes=yes)
        trained = open_trained(folder, overrides, config, grounding)
        result |= evaluate_with(
            trained, on.value, episodes, overrides, show=show, video=video, before_moving=ask, force=force
        )


@app.command()
def check(
    config: ConfigName,
    policy: Annotated[Path | None, typer.Option(metavar="DIR", help="A training that must fit too.")] = None,
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Test the link to the real robot, without moving it."""
    with _command(as_json, summaries.check) as result:
        loaded = _load(config, set_)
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
    with _command(as_json, summaries.deploy) as result:
        from sim2real.pipeline import deployment

        result |= deployment.deploy(
            folder,
            episodes,
            _overrides(set_),
            correct_with,
            partial(_confirm, yes=yes),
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
    with _command(as_json, summaries.diagnose) as result:
        result |= sim2real.diagnose(folder, log, _overrides(set_))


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
    with _command(as_json, summaries.adapt) as result:
        from sim2real.pipeline import adapting

        result |= adapting.adapt(folder, out, log, _overrides(set_))


@app.command()
def export(
    folder: Trained,
    out: Annotated[Path, typer.Option(metavar="FILE.onnx", help="The file to write.")],
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Write the policy as ONNX, with normalisation, clipping and scaling inside."""
    with _command(as_json, summaries.export) as result:
        from sim2real.pipeline import deployment

        result |= deployment.export(folder, out, _overrides(set_))


@app.command()
def export_model(
    config: ConfigName,
    grounding: Annotated[Path, typer.Option(metavar="DIR", help="A folder that `ground` or `run` wrote.")],
    out: Annotated[Path, typer.Option(metavar="FILE.xml", help="The file to write.")],
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Write a jointed robot's grounded model as MJCF, with a table of its actuators."""
    with _command(as_json, summaries.export_model) as result:
        result |= sim2real.export_model(_load(config, set_), grounding, out)


@app.command()
def markers(
    config: ConfigName,
    out: Annotated[Path, typer.Option(metavar="FILE.pdf", help="The file to write.")] = Path("markers.pdf"),
    set_: Set = None,
    as_json: Json = False,
) -> None:
    """Write the markers to print, by which a webcam tracks an arm's objects."""
    with _command(as_json, summaries.export) as result:
        from sim2real.pipeline.markers import markers

        result |= markers(_load(config, set_), out)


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
    with _command(as_json, summaries.report) as result:
        from sim2real.pipeline import reporting

        result |= reporting.report(folders, out, _overrides(set_), config)


@contextmanager
def _command(as_json: bool, summarise: Callable[[Any], str]) -> Iterator[dict[str, Any]]:
    """Gives the result to fill in, which is then all that standard output gets."""
    result: dict[str, Any] = {}
    with front_end():
        with redirected(STDOUT, STDERR):
            yield result
        print(json.dumps(result) if as_json else summarise(result))


def _switch(on: bool, config: str | None, assignments: list[str] | None, as_json: bool) -> None:
    with _command(as_json, summaries.switch) as result:
        from sim2real.pipeline.switching import switch

        link = {} if config else {"real.backend": _sourced_ros()}
        result |= switch(on, config, link | _overrides(assignments))


def _sourced_ros() -> str:
    return "ros2" if os.environ.get("ROS_VERSION") == "2" else "ros"


def _overrides(assignments: list[str] | None) -> dict[str, Any]:
    from sim2real.config import parse_overrides

    return parse_overrides(assignments or [])


def _load(config: str, assignments: list[str] | None) -> "Config":
    return sim2real.load_config(config, _overrides(assignments))


def _confirm(config: "Config", yes: bool) -> None:
    from sim2real.embodiments.catalogue import embodiment_of
    from sim2real.pipeline.admission import announce

    real = embodiment_of(config).real
    if yes or not real.is_live:
        return announce(config)
    print(f"This will move {real.address}. Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise InputError("not confirmed, so nothing moved; --yes skips the question")
