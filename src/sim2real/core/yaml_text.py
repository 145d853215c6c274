"""YAML as people write it."""

import math
import re
from typing import Any

import yaml

from sim2real.core.errors import InputError

DEEPEST = 32
_MOST_VALUES = 20_000


class _Loader(yaml.SafeLoader):
    """Reads `3e-4` as a number, and refuses a repeated key where YAML would keep the last."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = []
        for key, _ in node.value:
            if key.value in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"the key '{key.value}' is repeated", problem_mark=key.start_mark
                )
            seen.append(key.value)
        return node


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+.0123456789")
)


class _Unpythoned(_Loader):
    """Reads what has a `!!python` tag as plain data, or as null. Nothing is looked up or called."""


def _plain(loader: _Loader, suffix: str, node: yaml.Node) -> Any:
    if isinstance(node, yaml.MappingNode):
        return loader.construct_mapping(node, deep=True)
    if suffix == "tuple" and isinstance(node, yaml.SequenceNode):
        return loader.construct_sequence(node, deep=True)
    return None


_Unpythoned.add_multi_constructor("tag:yaml.org,2002:python/", _plain)


def _check_size(text: bytes | str) -> None:
    """Refuse a text that is too large or too deep, with each alias counted as all that it stands for."""
    count = 0.0
    sizes = dict[str | None, float]()
    opened = list[tuple[str | None, float]]()
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
            sizes[event.anchor] = math.inf  # until it ends, so that it cannot hold itself
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = count - start
        count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if count > _MOST_VALUES or len(opened) > DEEPEST:
            raise ValueError(f"it has over {_MOST_VALUES} values, or nests over {DEEPEST} deep")


def parse_yaml(text: bytes | str, source: str, ignores_python: bool = False) -> Any:
    try:
        _check_size(text)
        return yaml.load(text, _Unpythoned if ignores_python else _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: {error.problem}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{source} is not readable YAML: {str(error).splitlines()[0]}") from None
