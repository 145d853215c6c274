"""Prints docs/api.md, from the docstrings of the public names."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from typing import Any

import sim2real

INTRODUCTION = """\
# Python reference

<!-- Made by scripts/api_reference.py. -->

These are the public names of `sim2real`. A `config` is a preset's name, a YAML file, or what `load_config`
gave. [Commands and Python](usage.md#python) has an example, and [Extending](extending.md) shows a task."""

OF_ANY_TASK = (
    "place",
    "begin",
    "set_observations",
    "before_scoring",
    "succeeded",
    "terminated",
    "after_scoring",
    "observe",
    "score",
    "named_costs",
    "simulate_streams",
)
METHODS = {
    "Task": ("rig", *OF_ANY_TASK, "goals_shown"),
    "JointTask": ("objects", *OF_ANY_TASK, "link", "tool_position", "spheres"),
    "Driver": ("send", "read", "close"),
}


def call_of(name: str, thing: Any) -> str:
    """With its defaults, and without its types."""
    parameters = inspect.signature(thing).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


def fields_of(record: type) -> Iterator[str]:
    """Python keeps no field's docstring, so they are read from the source."""
    source = inspect.getsource(record)
    for name, meaning in re.findall(r'^    (\w+): .*\n(?:    """((?s:.*?))""")?', source, re.MULTILINE):
        yield f"- `{name}`{': ' * bool(meaning)}{' '.join(meaning.split())}"


def describe(name: str) -> Iterator[str]:
    thing = getattr(sim2real, name)
    yield f"### `{name}`"
    if inspect.isfunction(thing):
        call = "\n".join(textwrap.wrap(call_of(name, thing), 100, subsequent_indent="    "))
        yield f"```text\n{call}\n```"
    yield inspect.getdoc(thing)
    if name in METHODS:
        yield "\n".join(
            f"- `{call_of(method, function)}`: {' '.join(inspect.getdoc(function).split())}"
            for method in METHODS[name]
            for function in [getattr(thing, method)]
        )
    elif hasattr(thing, "_fields") or hasattr(thing, "__dataclass_fields__"):
        yield "\n".join(fields_of(thing))


print(INTRODUCTION)
for heading, is_of_kind in {"Functions": str.islower, "Classes": lambda name: name[0].isupper()}.items():
    parts = (part for name in filter(is_of_kind, sim2real.__all__) for part in describe(name))
    print(f"\n## {heading}", *parts, sep="\n\n")
