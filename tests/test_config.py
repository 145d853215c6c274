import pytest

from sim2real import load_config
from sim2real.config import PRESETS, parse_overrides
from sim2real.core.errors import InputError


@pytest.mark.parametrize("preset", [path.stem for path in PRESETS.glob("*.yaml")])
def test_a_resolved_preset_reads_back_the_same(tmp_path, preset):
    (tmp_path / "c.yaml").write_text(load_config(preset).to_yaml())
    assert load_config(tmp_path / "c.yaml") == load_config(preset)


def test_a_file_extends_a_file_beside_it_and_overrides_win(tmp_path):
    (tmp_path / "base.yaml").write_text("extends: neato\nseed: 4\nrobot: {mass: 5}")
    (tmp_path / "c.yaml").write_bytes(
        b"\xef\xbb\xbfextends: base.yaml\r\ntask:\r\ntrain:\r\n  steps: 1e6\r\n  learning_rate: 3e-4\r\n"
    )
    config = load_config(tmp_path / "c.yaml", parse_overrides(["seed=7", "real.topics.scan=null"]))
    assert (config.seed, config.robot.mass, config.robot.track, config.task.arena) == (7, 5, 0.248, 2.5)
    assert (config.train.steps, config.train.learning_rate, config.real.topics.scan) == (
        1_000_000,
        0.0003,
        None,
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: demo\ntrain: {stpes: 5}", "train: unknown key 'stpes'; did you mean 'steps'"),
        ("extends: demo\ntrain: {steps: -5}", r"train\.steps: .*greater than 0"),
        ("extends: demo\ntask: {rate: .nan}", r"task\.rate"),
        ("extends: demo\nseed: 1\nseed: 2", "line 3: the key 'seed' is repeated"),
        ("extend: demo", "did you mean 'extends'"),
        ("extends: demo\ntrain: {cost_limit: off}", "train: 'cost_limit' is not a switch"),
        ("extends: demo\nreal: {guard: {response_time: no}}", "'response_time' is not a switch"),
        ("extends: demo\n\tseed: 1", "line 2"),
        pytest.param("seed: " + "[" * 9999, "nests over 32 deep", id="deep"),
        pytest.param("#" * 2**21, "up to 1 MB", id="large"),
        ("env: x\nenv_options: &loop {a: *loop}", "over 20000 values"),
        pytest.param(
            "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "over 20000 values",
            id="doubling aliases",
        ),
        ("extends: c.yaml", "leads back"),
        ("extends: turtle", "neither a file nor a preset"),
        ("extends: demo\ntrain: {algorithm: ppo}", "cannot honour a cost limit"),
        ("extends: demo\nrobot: {drive: ackermann}", "needs max_steering"),
        ("- demo", "expected keys and values"),
        ("", "give `robot`"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_config(tmp_path / "c.yaml")


def test_any_section_or_list_may_be_left_empty(tmp_path):
    (tmp_path / "c.yaml").write_text(
        "extends: demo\nenv_options:\ntask:\n  options:\ntrain:\n  curriculum:\n"
    )
    assert load_config(tmp_path / "c.yaml").dotted() == load_config("demo").dotted()


def test_an_override_can_unset_a_urdf():
    config = load_config("neato", {"robot.urdf": {"file": "a", "left_wheels": ["l"], "right_wheels": ["r"]}})
    assert load_config(config, {"robot.urdf": None}).robot.urdf is None


@pytest.mark.parametrize(
    ("changes", "steps"),
    [
        ({}, 600_000),
        ({"task.name": "reach"}, 600_000),
        ({"robot.model": "other.urdf"}, 1_800_000),
        ({"task.name": "push:Push"}, 1_800_000),
        ({"robot.model": "other.urdf", "train.steps": 1000}, 1000),
    ],
)
def test_another_robot_or_task_gets_more_steps_than_a_presets_own(changes, steps):
    assert load_config("so101", changes).train.steps == steps
