"""Programs rely on every line of names.txt. Lines may be added, and never changed or removed."""

import ast
import inspect
import re
from pathlib import Path

import gymnasium as gym
import typer

import sim2real
import sim2real.envs.ids
from sim2real.cli import app
from sim2real.config import PRESETS
from sim2real.core.arrays import Arrays
from sim2real.runs.policy import Policy

from support import ROOT


def signature(name, thing):
    yield f"python {name}"
    if not (isinstance(thing, type) and issubclass(thing, Exception)) and thing is not sim2real.Driver:
        for place, parameter in enumerate(inspect.signature(thing).parameters):
            yield f"python {name} {place} {parameter}"


def public_names():
    for name in sim2real.__all__:
        yield from signature(name, getattr(sim2real, name))
    for kind, methods in {
        sim2real.Task: ("rig", "place", "begin", "score", "observe"),
        Arrays: ("zeros", "asarray", "uniform", "normal"),
        sim2real.Driver: ("send", "read", "close"),
        Policy: ("reset", "act"),
    }.items():
        for method in methods:
            yield from signature(f"{kind.__name__}.{method}", getattr(kind, method))
    for name, command in typer.main.get_command(app).commands.items():
        yield from (f"command {name} {parameter.opts[0]}" for parameter in command.params)
    for path in ROOT.glob("launch/*.launch"):
        for kind, name in re.findall(r'<(arg|node)[^>]* name="(\w+)"', path.read_text()):
            yield f"launch {path.stem} {kind} {name}"
    for path in ROOT.glob("launch/*.launch.py"):
        call = ast.parse(path.read_text()).body[-1].body[-1].value
        for kind, names in zip(("node", "arg"), map(ast.literal_eval, call.args), strict=True):
            yield from (f"launch {path.name} {kind} {name}" for name in names)
    yield from (f"gymnasium {name}" for name in gym.registry if name.startswith("sim2real/"))
    yield from (f"preset {path.stem}" for path in PRESETS.glob("*.yaml"))
    urdf = {"file": "a.urdf", "left_wheels": ["l"], "right_wheels": ["r"]}
    yield from (f"key {key}" for key in sim2real.load_config("neato", {"robot.urdf": urdf}).dotted())


def test_the_public_names_are_the_pinned_ones():
    assert sorted(public_names()) == Path(__file__).with_name("names.txt").read_text().splitlines()
