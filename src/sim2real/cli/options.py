"""The arguments and options that commands share."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer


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
