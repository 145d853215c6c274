"""Read a config from presets, YAML files and overrides."""

import copy
from collections.abc import Iterable, Mapping
from functools import partial, reduce
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import ValidationError

from sim2real.config.sections import Config, config_of
from sim2real.core import migrations
from sim2real.core.errors import InputError
from sim2real.core.files import as_path
from sim2real.core.yaml_text import DEEPEST, parse_yaml
from sim2real.wheeled.spec import outgrown

PRESETS = Path(__file__).parents[1] / "presets"
_LARGEST_FILE = 2**20
_BRIEFLY_TRAINED = ("so101", "a1")  # presets with the fewest steps that their own robot and task need
_SHIPPED = ("pybullet_data", "upkie_description")  # a path through one names a model that comes with it
FILE_KEYS = (
    "task.map",
    "robot.urdf.file",
    "robot.model",
    "log.calibration",
    "real.driver_folder",
    "real.camera.calibration",
    "task.folder",
)
"""Each is relative to the YAML file that gives it."""


ConfigSource: TypeAlias = Config | str | PathLike[str]


def load_config(config: ConfigSource, overrides: Mapping[str, Any] | None = None) -> Config:
    """A preset's name, a YAML file or a loaded config, with `overrides` by dotted key on top."""
    if isinstance(config, Config):
        name = "config"
        folder = Path()
        tree = config.model_dump(exclude_unset=True)
        is_preset = False
    else:
        path = _locate(str(config), Path())
        name = str(config)
        tree = _read(path, including=())
        is_preset = path.parent == PRESETS
        folder = Path() if is_preset else path.parent
    changes = [_nested(key, value) for key, value in (overrides or {}).items()]
    if is_preset:
        tree = _for_another_body(tree, reduce(partial(_merge, null_keeps_a_section=False), changes, {}))
    for value in changes:
        tree = _merge(tree, value, null_keeps_a_section=False)
    _look_for_modules_in(folder, tree)
    _find_presets_model(tree)
    try:
        return _with_safe_reverse(config_of(tree), tree)
    except ValidationError as error:
        causes = [cause for cause in error.errors() if cause["type"] != "default_factory_not_called"]
        problems = "; ".join(dict.fromkeys(map(_describe, causes)))
        raise InputError(f"{name}{' with its overrides' if overrides else ''}: {problems}") from None


def _with_safe_reverse(config: Config, tree: dict[str, Any]) -> Config:
    """Unless `task.max_reverse` is given, hold a base that is blind behind to the guard's creep."""
    if "max_reverse" in config.task.model_fields_set or not config.is_blind_behind:
        return config
    return config_of(
        _merge(tree, {"task": {"max_reverse": config.real.guard.creep}}, null_keeps_a_section=True)
    )


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """From `key=value` words, whose values are YAML."""
    overrides = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not (key and equals):
            raise InputError(f"the override '{assignment}' is not of the form key=value")
        overrides[key.strip()] = parse_yaml(value, f"the override '{assignment}'")
    return overrides


def _nested(key: str, value: Any) -> dict[str, Any]:
    for part in reversed(key.split(".")):
        value = {part: value}
    return value


def _locate(name: str, folder: Path) -> Path:
    presets = {path.stem: path for path in sorted(PRESETS.glob("*.yaml"))}
    path = presets.get(name, folder / as_path(name))
    if not path.is_file():
        raise InputError(f"'{name}' is neither a file nor a preset ({', '.join(presets)})")
    return path


def _read(path: Path, including: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in including:
        raise InputError(f"{path}: `extends` leads back to this file")
    if len(including) > DEEPEST or path.stat().st_size > _LARGEST_FILE:
        raise InputError(f"{path}: a config may have up to 1 MB, and extend up to {DEEPEST} others in a row")
    tree = parse_yaml(path.read_bytes(), str(path)) or {}
    if not isinstance(tree, dict):
        raise InputError(f"{path}: expected keys and values, such as `extends: turtlebot3`")
    tree = migrations.config(tree)
    for key in FILE_KEYS:
        _anchor(tree, key, path.parent)
    _look_for_modules_in(path.parent, tree)
    parent = tree.pop("extends", None)
    if parent is None:
        return tree
    parent = _locate(str(parent), path.parent)
    base = _read(parent, (*including, path.resolve()))
    if parent.parent == PRESETS:
        base = _for_another_body(base, tree)
    return _merge(base, tree, null_keeps_a_section=True)


def _for_another_body(preset: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A preset, less what holds only for its own robot, where `changes` give another model, lidar or job."""
    preset = copy.deepcopy(preset)
    robot = preset.get("robot", {})
    if _at(changes, "robot.model"):
        robot.pop("max_effort", None)
        preset.get("real", {}).get("standin", {}).pop("sag", None)  # which is for each N·m
    joints = _at(changes, "robot.joints")
    if isinstance(joints, list) and joints:
        robot["home"] = {name: at for name, at in robot.get("home", {}).items() if name in joints}
        if robot.get("gripper"):
            robot["gripper"] = joints[-1]
    if robot.get("name") in _BRIEFLY_TRAINED and _is_another_job(preset, changes):
        preset["train"]["steps"] *= 3
    if _at(changes, "robot.urdf.file"):
        for key in outgrown(robot, _at(changes, "robot.urdf")):
            robot.pop(key, None)
    if _at(changes, "robot.lidar") and _at(preset, "task.max_reverse") is None:
        preset.get("task", {}).pop("max_reverse", None)
    return preset


def _is_another_job(preset: dict[str, Any], changes: dict[str, Any]) -> bool:
    """A model of the same name is the preset's own, wherever it lies."""
    model = _at(changes, "robot.model") or preset["robot"]["model"]
    is_its_own_task = _at(changes, "task.name") in (None, preset["task"]["name"])
    return Path(str(model)).name != preset["robot"]["model"].name or not is_its_own_task


def _at(tree: Any, key: str) -> Any:
    """The value under a dotted key, or None."""
    for part in key.split("."):
        tree = tree.get(part) if isinstance(tree, dict) else None
    return tree


def _anchor(tree: Any, key: str, folder: Path) -> None:
    """Make the path under a dotted key, if there is one, relative to `folder`."""
    name, _, rest = key.partition(".")
    value = tree.get(name) if isinstance(tree, dict) else None
    if rest:
        _anchor(value, rest, folder)
    elif isinstance(value, str):
        tree[name] = folder / as_path(value)


def _look_for_modules_in(folder: Path, tree: dict[str, Any]) -> None:
    """Unless another folder is given. A stored config can then find a user's code from anywhere."""
    if ":" in str(_at(tree, "real.driver")) and not _at(tree, "real.driver_folder"):
        tree["real"] = tree["real"] | {"driver_folder": folder}
    groups = [_at(tree, f"task.{key}") for key in ("rewards", "costs", "observations")]
    terms = [term for group in groups if isinstance(group, dict) for term in group.values()]
    names_a_module = any(":" in str(_at(tree, key)) for key in ("task.name", "env", "real.env"))
    has_own_code = names_a_module or any(_at(term, "function") for term in terms)
    if has_own_code and not _at(tree, "task.folder"):
        tree["task"] = (tree.get("task") or {}) | {"folder": folder}


def _find_presets_model(tree: dict[str, Any]) -> None:
    """A config that was stored on another computer names a preset's model where that had it."""
    robot = tree.get("robot")
    path = Path(str(robot.get("model"))) if isinstance(robot, dict) else Path()
    if path.parent.name in ("presets", "config") and not path.exists() and (PRESETS / path.name).is_file():
        tree["robot"] = tree["robot"] | {"model": PRESETS / path.name}
    for name in _SHIPPED:
        package = name in path.parts and not path.exists() and find_spec(name)
        if package and package.origin:
            inside = path.parts[path.parts.index(name) + 1 :]
            tree["robot"] = tree["robot"] | {"model": Path(package.origin).parent.joinpath(*inside)}


def _merge(base: dict[str, Any], changes: dict[str, Any], null_keeps_a_section: bool) -> dict[str, Any]:
    """In a file, a heading with nothing under it is null too."""
    merged = dict(base)
    for key, value in changes.items():
        if isinstance(base.get(key), dict) and (
            isinstance(value, dict) or (value is None and null_keeps_a_section)
        ):
            value = _merge(base[key], value or {}, null_keeps_a_section)
        merged[key] = value
    return merged


def _describe(error: Any) -> str:
    key = ".".join(map(str, error["loc"]))
    message = error["msg"].removeprefix("Value error, ")
    given = "" if isinstance(error["input"], dict) else f" (got {error['input']!r:.60})"
    return f"{key}: {message}{given}" if key else message
