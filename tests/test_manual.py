"""The manual's commands, code and quotations are those of the product."""

import ast
import re
import shlex
import subprocess
import sys

import pytest
import typer
import yaml

import sim2real
from sim2real.cli import app
from sim2real.config import PRESETS

from support import ROOT, TINY, cli, progress, tiny
from toy_drivers import as_flags

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SMALL = TINY | {"grounding.method": "physical"}
BRIEFLY = {
    "task.steps": 20,
    "record.seconds": 12,
    "train.steps": 256,
    "train.envs": 8,
    "train.epoch_steps": 128,
    "train.minibatch": 64,
    "train.pretrain.envs": 8,
    "train.evaluation_episodes": 2,
    "run.rounds": 1,
    "run.further_rounds": 0,
    "run.episodes": 2,
    "run.compare": False,
}
OPENING_WITH_A_PRESET = [
    "algorithms",
    "arm-tasks",
    "grounding",
    "joint-parameters",
    "racing",
    "teams",
    "training",
    "webcam",
    "your-own-arm",
    "your-own-legged-robot",
]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands_in(block):
    lines = (shlex.split(line, comments=True) for line in block.splitlines())
    return [words[1:] for words in lines if words[:1] == ["sim2real"]]


def commands(page):
    return [words for block in blocks(page, "sh") for words in commands_in(block)]


def test_the_tutorial_runs(tmp_path):
    for words in commands(ROOT / "docs/tutorial.md"):
        shorter = ["15" if word == "300" else word for word in words]
        done = cli(*shorter, *as_flags(SMALL) * (words[1] == "demo"), cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    assert sim2real.load_policy(tmp_path / "runs/policy.onnx").act([0.0] * 30).shape == (2,)


@pytest.mark.long
@pytest.mark.parametrize("page", OPENING_WITH_A_PRESET)
def test_the_example_that_a_page_opens_with_runs(page, tmp_path):
    """It is shortened, and otherwise as the page has it."""
    opening = commands_in(blocks(ROOT / f"docs/{page}.md", "sh")[0])
    assert opening
    for words in opening:
        shorter = ["12" if word in ("60", "300") else word for word in words]
        flags = as_flags(BRIEFLY) if words[0] in ("run", "train") else []
        done = cli(*shorter, *flags, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        assert "--out" not in words or (tmp_path / words[words.index("--out") + 1]).exists()


def test_the_python_example_runs(tmp_path, monkeypatch):
    (code,) = blocks(ROOT / "docs/usage.md", "python")
    monkeypatch.chdir(tmp_path)
    exec(code.replace("2})", f"2}} | {SMALL})").replace("300", "15"), names := {})
    assert set(names["info"]) >= {"cost", "continuous_cost"}


def test_the_example_of_a_task_trains(tmp_path):
    _, code = blocks(ROOT / "docs/extending.md", "python")
    (tmp_path / "manuals_task.py").write_text(code)
    task = {"name": "manuals_task:Cruise", "folder": tmp_path, "options": {"fastest": 1}, "steps": 20}
    assert -20 < sim2real.train(tiny(task=task), tmp_path / "cruise")["return"] < 0


def test_the_example_of_terms_trains(tmp_path):
    page = ROOT / "docs/extending.md"
    (tmp_path / "my_terms.py").write_text(blocks(page, "python")[0])
    (tmp_path / "rover.yaml").write_text(*blocks(page, "yaml"))
    sim2real.train(sim2real.load_config(tmp_path / "rover.yaml", TINY), tmp_path / "rover")
    last = progress(tmp_path / "rover")[-1]
    assert float(last["reward/reversing"]) < 0 < float(last["cost/spinning"])


def test_the_example_of_a_controller_arrives(tmp_path, monkeypatch):
    (code,) = blocks(ROOT / "docs/other-tools.md", "python")
    monkeypatch.chdir(tmp_path)
    exec(code, names := {})
    assert (names["x"], names["y"]) == pytest.approx((2, 1), abs=0.15)


def test_every_command_has_real_flags_and_keys():
    known, found = typer.main.get_command(app).commands, [each for page in PAGES for each in commands(page)]
    assert len(found) > 30
    for name, *words in found:
        given = known[name].make_context(name, list(words)).params
        settings = [words[place + 1].split("=", 1) for place, word in enumerate(words) if word == "--set"]
        if (PRESETS / f"{given.get('config')}.yaml").exists():
            sim2real.load_config(given["config"], {key: yaml.safe_load(each) for key, each in settings})


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "yaml")], ids=lambda page: page.stem)
def test_every_config_loads(page):
    for keys in map(yaml.safe_load, blocks(page, "yaml")):
        keys.get("robot", {}).pop("urdf", None)  # the reader's own file
        assert sim2real.load_config(keys.pop("extends", "demo"), keys).version == 2


def test_each_message_that_it_quotes_is_in_the_source():
    trees = (ast.parse(path.read_text()) for path in ROOT.glob("src/**/*.py"))
    texts = "\n".join(
        str(node.value) for tree in trees for node in ast.walk(tree) if type(node) is ast.Constant
    )
    quoted = re.findall(r'"([^"]+)"', (ROOT / "docs/troubleshooting.md").read_text())
    assert len(quoted) > 20
    assert [words for words in quoted if words not in texts] == []


@pytest.mark.parametrize("page", ["api", "configuration"])
def test_a_reference_is_current(page):
    generated = subprocess.check_output([sys.executable, ROOT / f"scripts/{page}_reference.py"], text=True)
    assert (ROOT / f"docs/{page}.md").read_text() == generated
