"""What follows `--ros-args` on a node's command line, read alike for both transports."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from typing_extensions import Self

from sim2real.core.errors import InputError


class Arguments(NamedTuple):
    remappings: dict[str, str]
    """With `__node` and `__ns` among them."""
    parameters: dict[str, Any]

    @classmethod
    def parse(cls, words: Sequence[str]) -> Self:
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        for flags in (("--remap", "-r"), ("--param", "-p"), ("--params-file",)):
            parser.add_argument(*flags, action="append", default=[])
        given, _ = parser.parse_known_args(
            words[words.index("--ros-args") :] if "--ros-args" in words else []
        )
        parameters: dict[str, Any] = {}
        for file in given.params_file:  # launch writes one for each node
            for section in yaml.safe_load(Path(file).read_bytes()).values():
                parameters |= section.get("ros__parameters", {})
        return cls(_assignments(given.remap), parameters | _assignments(given.param))

    def switch(self, name: str) -> bool:
        return str(self.parameters.get(name)).lower() == "true"


def _assignments(words: list[str]) -> dict[str, str]:
    bad = [word for word in words if ":=" not in word]
    if bad:
        raise InputError(f"after --ros-args, '{bad[0]}' is not of the form name:=value")
    return dict(word.split(":=", 1) for word in words)
