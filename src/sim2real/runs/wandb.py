"""Each epoch's metrics, to Weights & Biases."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sim2real.core.errors import InputError
from sim2real.core.extras import import_extra
from sim2real.core.files import write_atomically
from sim2real.runs.metrics import Row


@contextmanager
def wandb_log(project: str | None, folder: Path, config: dict[str, Any]) -> Iterator[Callable[[Row], None]]:
    """Gives a function that logs an epoch. A resumed training goes on in the same run."""
    if project is None:
        yield lambda row: None
        return
    wandb = import_extra("wandb", "train.wandb")
    id_file = folder / "wandb-id.txt"
    try:
        known = {"id": id_file.read_text()} if id_file.exists() else {}
        run = wandb.init(
            project=project, name=folder.resolve().name, dir=folder, config=config, resume="allow", **known
        )
    except wandb.Error as error:
        raise InputError(f"train.wandb: {error}") from error
    with run:
        write_atomically(id_file, run.id.encode())
        run.define_metric("*", step_metric="steps")
        yield lambda row: run.log({name: value for name, value in row.items() if value is not None})
