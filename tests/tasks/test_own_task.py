"""A task of one's own: its frame, its success, its faults, and a training that knows its code."""

import json
import shutil
import sys
from contextlib import closing

import numpy as np
import pytest

import sim2real
from sim2real import InputError
from sim2real.core import migrations
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.embodiments.plan import Plan
from sim2real.pipeline.deployment import check, deploy
from sim2real.pipeline.shortcomings import unsuccessful

from support import ROOT, TINY, cli
from toy_drivers import on_driver

DOCK = ROOT / "tests/inputs/dock"
SOURCE = (DOCK / "dock.py").read_text().replace("terminated=docked", "terminated=docked, success=docked")
SCORE = (
    "return sim2real.Outcome(reward, self.arrays.asarray(excess > 0), 10 * excess.clip(0), terminated=docked"
)
OBSERVED = "1), state.velocity]"


@pytest.fixture
def dock(tmp_path, monkeypatch):
    """Writes the task with some of its text replaced, and gives its config."""
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    for name in ("dock.yaml", "bot.py"):
        shutil.copy(DOCK / name, tmp_path)

    def write(*changes, **overrides):
        source = SOURCE
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in source
            source = source.replace(old, new)
        (tmp_path / "dock.py").write_text(source)
        monkeypatch.delitem(sys.modules, "dock", raising=False)
        return sim2real.load_config(tmp_path / "dock.yaml", TINY | overrides)

    return write


def on_the_bot(config, **options):
    real = {"backend": "driver", "driver": "bot:Bot", "driver_folder": config.task.folder}
    return {"real": real | {"driver_options": options}, "real.guard.speed_scale": 1}


# Its frame


@pytest.mark.parametrize(("poses_from", "seen"), [("frame", [0.5, 0.2]), ("centre", [0.8, 0.1])])
def test_a_live_robots_poses_are_in_the_stated_frame_wherever_the_centre_is(dock, poses_from, seen):
    config = dock(**{"task.centre": [-0.3, 0.1], "task.poses_from": poses_from})
    live = sim2real.load_config(config, on_the_bot(config, start=[0.5, 0.2, 0]))
    with closing(embodiment_of(live).loop(Plan())) as env:
        env.reset(0)
        assert env.state.pose[0, :2] == pytest.approx(seen, abs=1e-6)


def test_a_simulated_robot_begins_in_that_frame_and_is_fenced_about_the_centre(dock):
    far = {"task.centre": [50, 20], "task.options.dock": [50, 20, 0], "real.guard.geofence": 3}
    with closing(embodiment_of(dock(**far)).loop(Plan(backend="planar", count=8))) as env:
        env.reset(0)
        assert abs(env.state.pose[:, :2] - [50.7, 20]).max() < 0.41
        for _ in range(150):
            env.step(np.tile(np.float32([1, 0]), (8, 1)))
        assert abs(env.state.pose[:, :2] - [50, 20]).max(axis=1) == pytest.approx(1.43, abs=0.07)


def test_a_stored_config_of_release_2_keeps_its_poses_and_ones_own_file_does_not(dock):
    stored = dock(**{"task.centre": [1, 0]}).model_dump(mode="json")
    assert migrations.config(stored)["task"]["poses_from"] == "frame"
    del stored["task"]["poses_from"]
    assert migrations.config(stored)["task"]["poses_from"] == "centre"
    assert "poses_from" not in migrations.config({"task": {"centre": [1, 0]}})["task"]


# Places where contact is meant


@pytest.mark.parametrize(
    ("zones", "gap"),
    [([], 0.05), ([[-0.8, 1, 0.3]], 0.05), ([[-0.8, 0, 0.3]], -0.005)],
    ids=["none", "elsewhere", "there"],
)
def test_a_base_may_touch_only_what_lies_in_a_contact_zone_and_only_at_a_creep(dock, zones, gap):
    config = dock(**{"task.centre": [-0.3, 0.1], "real.guard.contact_zones": zones})
    with closing(embodiment_of(sim2real.load_config(config, on_the_bot(config))).loop(Plan())) as env:
        env.reset(0)
        gaps, speeds = [], []
        while len(gaps) < 150 and min(gaps, default=1) > 0:
            env.step(np.float32([[-1, 0.05]]))
            gaps.append(env.state.pose[0, 0] + 0.805 - config.spec.footprint_radius)
            speeds.append(-env.state.velocity[0, 0])
    assert gaps[-1] == pytest.approx(gap, abs=0.015)
    assert max(speeds) > 0.18
    assert speeds[-1] < config.real.guard.creep


def test_a_deployment_says_when_the_guard_holds_the_robot_to_its_end(dock, tmp_path, monkeypatch):
    config = dock(**{"train.cost_limit": None, "task.steps": 100})
    sim2real.train(config, tmp_path / "policy")
    monkeypatch.setattr("sim2real.runs.policy.Policy._act_on_rows", lambda *_: np.float32([[-1, 0.05]]))
    result = deploy(tmp_path / "policy", 1, on_the_bot(config))
    assert "real.guard.contact_zones" in result["warnings"][-1]
    assert result["outcome"] == "failed"


# Success


def test_success_is_counted_by_training_and_evaluation_and_ends_a_deployment(dock, tmp_path):
    half = "(state.pose[:, 1] > 0.2)"
    config = dock("(abs(ahead) < 0.03) & (abs(left) < 0.03) & (abs(turn) < 0.15)", half)
    trained = sim2real.train(sim2real.load_config(config, {"train.evaluation_episodes": 64}), tmp_path / "p")
    assert trained["success_rate"] == pytest.approx(0.5, abs=0.2)
    assert sim2real.evaluate(tmp_path / "p", episodes=1)["success_rate"] in (0, 1)
    succeeded = deploy(tmp_path / "p", None, on_the_bot(config, start=[0, 1, 0]), force=True)
    assert (succeeded["outcome"], succeeded["episodes"]) == ("succeeded", 1)
    assert deploy(tmp_path / "p", 3, on_the_bot(config, start=[0, 1, 0]), force=True)["episodes"] == 3


def test_a_training_that_never_succeeds_says_so_and_its_deployment_fails(dock, tmp_path):
    warnings = sim2real.train(dock(), tmp_path / "p")["warnings"]
    assert any("never succeeded, in any of the 4 episodes" in each for each in warnings)
    ended = cli("deploy", tmp_path / "p", "--json")
    assert ended.returncode == 4
    assert json.loads(ended.stdout)["episodes"] == 5


# The trial


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (OBSERVED, "1), state.velocity[:, :2]]", r"Dock.observe gave the widths \[4, 2\]"),
        (OBSERVED, "1), state.velocity.T]", r"Dock.observe gave 'velocity' the shape \(3, 13\)"),
        (OBSERVED, "1), xp.sqrt(state.velocity)]", "Dock.observe gave 'velocity' that is not finite"),
        (OBSERVED, "1), state.speed]", r"failed in observe, at .*dock.py:\d+: AttributeError"),
        ("Outcome(reward,", "Outcome(after.pose,", r"Dock.score gave reward the shape \(13, 3\)"),
        ("Outcome(reward,", "Outcome(None,", "Dock.score gave reward as None"),
        ("self.arrays.asarray(excess > 0), 10", "excess, 10", "Dock.score gave a negative cost"),
        ("super().place(mask)._replace(pose=pose)", "pose", "Dock.place gave a ndarray"),
        ("_replace(pose=pose)", "_replace(pose=pose[:, :2])", r"Dock.place gave pose the shape \(13, 2\)"),
        (
            "self._excess(after) > 0)}",
            "self._excess(after) > 0)[:2]}",
            "Dock.named_costs gave 'fast_near_dock'",
        ),
        ('options["dock"]', 'options["charger"]', r"failed in __init__, at .*KeyError"),
        ("- 0.01\n", "- self.spent\n        self.spent = self.spent + 1\n", "Dock.saved leaves out spent"),
        ("- 0.01\n", "- __import__('random').random()\n", "Dock does not repeat itself"),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_fault_is_named_before_anything_starts(dock, tmp_path, old, new, complaint):
    config = dock(old, new, "        self.features =", "        self.spent = 0\n        self.features =")
    for command in (check, lambda config: sim2real.train(config, tmp_path / "p")):
        with pytest.raises(InputError, match=complaint):
            command(config)
    assert not (tmp_path / "p").exists()


def test_what_can_be_converted_is(dock, tmp_path):
    config = dock(
        *(OBSERVED, "1).astype(float), state.velocity.tolist()]"),
        *(f"{SCORE}, success=docked)", "return sim2real.Outcome(reward[:, None].astype(float), excess > 0)"),
        *("super().place(mask)._replace(pose=pose)", "sim2real.Placement(pose)"),
    )
    assert check(config)["warnings"] == []
    assert sim2real.train(config, tmp_path / "p")["steps"] == 1024


def test_a_limit_on_a_cost_that_is_never_given_is_warned_of(dock):
    (warning,) = check(dock(f"{SCORE}, success=docked)", "return sim2real.Outcome(reward)"))["warnings"]
    assert "Dock gave no cost" in warning


@pytest.mark.parametrize(
    ("preset", "kind"),
    [("demo", "Goal"), ("f1tenth", "Drive"), ("fleet", "Fleet"), ("so101", "Reach"), ("a1", "Walk")],
)
def test_a_plain_subclass_of_a_built_in_task_passes_and_is_traced(tmp_path, preset, kind):
    (tmp_path / f"plain_{kind}.py").write_text(f"import sim2real\nclass Plain(sim2real.{kind}Task): ...")
    own = {"task.name": f"plain_{kind}:Plain", "task.folder": tmp_path}
    embodiment = embodiment_of(sim2real.load_config(preset, own))
    embodiment.own_code.check()
    steps = json.loads(json.dumps(embodiment.own_code.steps_to_trace(None, None)))
    assert embodiment.own_code.responses(steps) == embodiment.own_code.responses(steps)
    assert np.std(embodiment.own_code.responses(steps)["reward"]) > 0


# A training knows its task


def test_a_changed_observation_is_not_deployed_and_a_changed_reward_is_not_resumed(dock, tmp_path):
    folder = tmp_path / "p"
    sim2real.train(dock(), folder)
    assert (folder / "task_source/dock.py").read_text() == SOURCE
    longer = {"train.steps": 1280}

    with pytest.raises(InputError, match=r"its reward changed.*--start-from"):
        sim2real.train(dock("- 0.01", "- 0.02", **longer), folder)
    assert deploy(folder, 1)["episodes"] == 1

    dock("3 * left, xp.cos", "-3 * left, xp.cos")
    for command in (deploy, sim2real.evaluate):
        with pytest.raises(InputError, match=r"observation has changed.*task_source"):
            command(folder)

    reworded = dock("# pose of the docked robot", "# where it docks", "0.7 + 0.3", "0.8 + 0.3", **longer)
    assert sim2real.train(reworded, folder)["resumed_from_step"] == 1024
    assert deploy(folder, 1, {"task.options.dock": [1, 1, 0]})["episodes"] == 1
    assert (folder / "task_source/dock.py").read_text() == SOURCE


# Streams of its own

EXAMPLE = ROOT / "examples/dock/dock.yaml"


@pytest.fixture
def example(monkeypatch):
    """Its module has the name of the other docking task's."""
    monkeypatch.delitem(sys.modules, "dock", raising=False)
    yield lambda **overrides: sim2real.load_config(EXAMPLE, overrides)
    sys.modules.pop("dock", None)


def test_a_drivers_stream_is_checked_and_logged(example, tmp_path):
    assert check(example())["warnings"] == []
    sim2real.record(example(), tmp_path / "log", 2)
    rows = np.loadtxt(tmp_path / "log/stream_charging.csv", delimiter=",", skiprows=1)
    assert len(rows) >= 20
    assert not rows[:, 1].any()


def test_a_stream_that_the_task_does_not_simulate_or_the_driver_does_not_give_is_named(example, tmp_path):
    with pytest.raises(InputError, match="bumper"):
        check(example(**{"real.streams.bumper": {}}))
    without = on_driver("Simulated", tmp_path / "diary")
    with pytest.raises(InputError, match="'charging'"):
        check(example(**without))


def test_an_environments_module_is_found_beside_its_config(tmp_path):
    (tmp_path / "beside_its_config.py").write_text(
        "import gymnasium\ngymnasium.register('Beside-v0', 'gymnasium.envs.classic_control:CartPoleEnv')"
    )
    (tmp_path / "env.yaml").write_text("env: beside_its_config:Beside-v0")
    sizes = {"train.steps": 256, "train.envs": 2, "train.epoch_steps": 128, "train.minibatch": 64}
    assert sim2real.train(sim2real.load_config(tmp_path / "env.yaml", sizes), tmp_path / "p")["steps"] == 256


# Terms of its own

PAID = """
import sim2real
class Paid(sim2real.ReachTask):
    saved = (*sim2real.ReachTask.saved, "luck")
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.luck = self.arrays.zeros(self.count)
        self.reward_terms["progress"] = sim2real.Reward(self.progress_reward, weight=20)
    def begin(self, mask, state):
        super().begin(mask, state)
        self.luck = self.arrays.xp.where(mask, self.arrays.uniform(self.count), self.luck)
"""


def paid(folder, source=PAID, **overrides):
    module = f"paid_{abs(hash((folder, source)))}"
    (folder / f"{module}.py").write_text(source)
    config = sim2real.load_config("so101", {"task.name": f"{module}:Paid", "task.folder": folder} | overrides)
    (folder / "stored.yaml").write_text(config.to_yaml())
    return sim2real.load_config(folder / "stored.yaml")


@pytest.mark.parametrize(("overrides", "weight"), [({}, 20), ({"task.rewards.progress": 3}, 3)])
def test_a_terms_own_weight_stands_though_a_built_in_one_has_its_name(tmp_path, overrides, weight):
    (fact,) = check(paid(tmp_path, **overrides))["facts"][-1:]
    assert f"Rewards: progress × {weight}, goal × 1, nearness × 0.2, posture × -0.05," in fact
    assert "It can succeed" in fact


def test_a_begin_that_ignores_its_mask_is_named(tmp_path):
    with pytest.raises(InputError, match=r"Paid\.begin changed luck"):
        check(paid(tmp_path, PAID.replace("where(mask,", "where(True,")))


def test_a_policy_that_gave_up_success_for_the_cost_limit_is_told_so():
    rows = [{"steps": 9000, "success": 0.3, "cost": 10.0}, {"steps": 20000, "success": 0.0, "cost": 0.0}]
    assert "at step 9,000, but at a cost of 10" in unsuccessful({"success_rate": 0.0}, rows, 64, 2.0)
    assert "Raise train.steps" in unsuccessful({"success_rate": 0.0}, rows, 64, 20.0)
