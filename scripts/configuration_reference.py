"""Prints docs/configuration.md, from the config's own models."""

import dataclasses
import json
import typing
from collections.abc import Iterator

from pydantic.fields import FieldInfo

from sim2real.config import Config, JointedConfig
from sim2real.core.section import Section
from sim2real.learning.traits import TRAITS, Defaults

BY_ALGORITHM = [field.name for field in dataclasses.fields(Defaults)]

INTRODUCTION = """\
# Configuration

<!-- Made by scripts/configuration_reference.py. -->

A config is a YAML file, or the name of a preset in `config/`. A file may begin `extends: PRESET`, or extend
another file. Paths are relative to the file that gives them.
`--set key=value` overrides one key, and its value is YAML. The presets in `config/` change some of the
defaults below.
"""


def default_of(name: str, field: FieldInfo) -> str:
    if not field.default_factory:
        return f"`{json.dumps(field.default)}`"
    return "[by algorithm](#defaults-by-algorithm)" if name in BY_ALGORITHM else "unset"


def by_algorithm() -> Iterator[str]:
    yield "\n## Defaults by algorithm\n"
    yield f"| | {' | '.join(f'`{key}`' for key in BY_ALGORITHM)} |"
    yield f"|---{'|---' * len(BY_ALGORITHM)}|"
    for algorithm, traits in TRAITS.items():
        values = map(json.dumps, dataclasses.astuple(traits.defaults))
        yield f"| `{algorithm}` | {' | '.join(values)} |"


def describe(model: type[Section], prefix: str = "", level: str = "##") -> Iterator[str]:
    yield (
        f"\n{level} `{prefix[:-1]}`\n\n{' '.join((model.__doc__ or '').split())}\n"
        if prefix
        else "## Top level\n"
    )
    yield "| key | default | meaning |\n|---|---|---|"
    sections = {}
    for name, field in model.model_fields.items():
        kinds = [field.annotation, *typing.get_args(field.annotation)]
        if inner := [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, Section)]:
            sections[name] = inner[0]
            continue
        default = "required" if field.is_required() else default_of(name, field)
        meaning = " ".join((field.description or "").split())
        if typing.get_origin(field.annotation) is typing.Literal and len(kinds) > 2:
            meaning = f"{', '.join(f'`{choice}`' for choice in kinds[1:])}. {meaning}"
        yield f"| `{name}` | {default} | {meaning} |"
    for name, section in sections.items():
        yield from describe(section, f"{prefix}{name}.", level)


def for_joints() -> Iterator[str]:
    yield f"\n## Jointed robots\n\n{JointedConfig.__doc__}"
    for name in ("robot", "task", "sim", "real", "record", "log"):
        yield from describe(JointedConfig.model_fields[name].annotation, f"{name}.", "###")


print(INTRODUCTION, *describe(Config), *by_algorithm(), *for_joints(), sep="\n")
