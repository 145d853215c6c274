import json
import subprocess
import sys
from importlib.metadata import version

import pytest

from support import cli, tiny


def test_help_imports_nothing_heavy():
    program = "import sys, sim2real.cli; "
    program += "print({'torch', 'numpy', 'gymnasium', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_it_gives_its_version():
    assert cli("--version").stdout == f"sim2real {version('sim2real')}\n"


@pytest.mark.parametrize(("stderr", "count"), [(subprocess.STDOUT, 1), (subprocess.PIPE, 2)])
def test_a_warning_is_not_repeated_just_below_itself(stderr, count):
    program = """if True:
        import logging
        from sim2real.cli.plumbing import command
        with command(False, lambda result: "Done\\nWarning: early\\nWarning: late"):
            log = logging.getLogger("sim2real")
            log.warning("early")
            log.info("Training")
            log.warning("late")"""
    ended = subprocess.run([sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=stderr, text=True)
    printed = ended.stdout + (ended.stderr or "")
    assert (printed.count("early"), printed.count("late")) == (2, count)


@pytest.mark.long
def test_run_does_every_stage_once_and_serves_as_a_training_folder(tmp_path):
    config, out = tmp_path / "c.yaml", tmp_path / "my run"
    config.write_text(tiny(record__seconds=20, run__episodes=3).to_yaml())
    first = cli("run", config, "--out", out, "--json")
    results = json.loads(first.stdout)
    assert results["grounded"]["played_on"] == results["ungrounded"]["played_on"] == "stand-in"

    again = cli("run", config, "--out", out)
    assert f"return {results['grounded']['return']:.1f}" in again.stdout.splitlines()[-2]
    assert not any(stage in again.stderr for stage in ("Recording", "Grounding", "Training", "Evaluating"))

    evaluation = json.loads(cli("evaluate", out, "--on", "real", "--episodes", 3, "--json").stdout)
    assert evaluation["return"] == results["grounded"]["return"]
    assert json.loads(cli("deploy", out, "--json").stdout)["episodes"] == 1
    assert json.loads(cli("export", out, "--out", tmp_path / "p.onnx", "--json").stdout)["rate"] == 10


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train demo --out t --set train.stpes=1", "did you mean 'steps'"),
        ("train demo --out t --set steps", "key=value"),
        ("train ~nobody.yaml --out t", "neither a file nor a preset"),
        ("replay demo --log absent", "no log at absent"),
        ("evaluate absent", "not a folder that"),
        ("record demo --out /dev/null/log --seconds 1", "Not a directory"),
        ("record ppo-pendulum --out log --seconds 1 --yes", "real.env"),
        ("record jackal --out log --seconds 1", "not confirmed"),
    ],
)
def test_bad_input_gets_status_2_and_one_message(tmp_path, command, cause):
    result = cli(*command.split(), "--json", cwd=tmp_path)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
    assert cause in result.stderr
    assert not any(tmp_path.iterdir())
