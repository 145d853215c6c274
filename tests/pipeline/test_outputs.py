import pytest

import sim2real
from sim2real.core.errors import InputError
from sim2real.runs.folder import RunFolder
from sim2real.wheeled.grounding.response import response_time

from support import cli, progress, tiny
from toys import toy


@pytest.mark.parametrize(
    ("wanted", "kept"),
    [("none", []), ("last", ["last"]), (2, ["epoch-2", "epoch-4"]), ("all", [f"epoch-{n}" for n in "1234"])],
)
def test_snapshots(tmp_path, wanted, kept):
    sim2real.train(tiny(train__snapshots=wanted, train__evaluations=1), tmp_path)
    folders = sorted(tmp_path.glob("snapshots/*"))
    assert [folder.name for folder in folders] == kept
    policies = [(folder / "policy.onnx").read_bytes() for folder in folders]
    assert len(set(policies)) == len(kept)
    if kept:
        assert policies[-1] == (tmp_path / "policy.onnx").read_bytes()
        assert sim2real.evaluate(folders[0], episodes=2)["episodes"] == 2


def test_a_training_starts_from_anothers_weights_but_not_its_experience(tmp_path):
    sim2real.train(toy("Throttle-v0", algorithm="ppo", passes=4), tmp_path / "ppo")
    sim2real.train(
        toy("Throttle-v0", algorithm="trpo", steps=256), tmp_path / "trpo", start_from=tmp_path / "ppo"
    )
    assert float(progress(tmp_path / "trpo")[0]["return"]) > 9

    sac = toy("Throttle-v0", algorithm="sac", steps=256, replay__warm_up=0)
    with pytest.raises(InputError, match="a head that sac cannot use"):
        sim2real.train(sac, tmp_path / "sac", start_from=tmp_path / "ppo")
    sim2real.train(sac, tmp_path / "sac")
    sim2real.train(sac, tmp_path / "more", start_from=tmp_path / "sac")
    state = RunFolder(tmp_path / "more").load_backup()["learner"]["algorithm"]
    assert (state["replay"]["added"], state["critic_optimiser"]["steps"]) == (256, 128)


def test_rewards_are_scaled_for_the_learner_alone(tmp_path):
    sim2real.train(
        toy("Echo-v0", algorithm="dqn", steps=1024, replay__warm_up=0, reward_scale=0.01), tmp_path
    )
    row = progress(tmp_path)[-1]
    assert float(row["value"]) < 0.011
    assert float(row["return"]) > 0.8


@pytest.mark.long
def test_weights_and_biases_gets_one_run_through_a_resume(tmp_path, monkeypatch):
    for name, value in {"MODE": "offline", "ERROR_REPORTING": "false", "CONSOLE": "off"}.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    for name in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / name))
    for steps in (256, 512):
        (tmp_path / "c.yaml").write_text(tiny(train__wandb="tests", train__steps=steps).to_yaml())
        assert cli("train", tmp_path / "c.yaml", "--out", tmp_path / "t").returncode == 0
    parts = sorted(tmp_path.glob("t/wandb/offline-run-*/*.wandb"))
    assert [part.stem for part in parts] == [f"run-{(tmp_path / 't/wandb-id.txt').read_text()}"] * 2
    for part, row in zip(parts, progress(tmp_path / "t"), strict=True):
        assert row["critic_loss"][:8].encode() in part.read_bytes()


@pytest.mark.parametrize(("grip", "expected"), [(9, 0.3), (1, 0.3 + 0.5)])
def test_the_guard_is_told_of_a_floor_too_slippery_for_its_braking(grip, expected):
    """From 2 m/s, braking at 1 m/s² takes 1 m more than at 2 m/s²."""
    fit = {"delay": 0.1, "speed_lag": 0.2, "grip": grip, "max_acceleration": 8}
    assert response_time(fit, 2, 2) == pytest.approx(expected)
    assert response_time(fit | {"jitter": 0.15}, 2, 2) == pytest.approx(expected + 0.15)
