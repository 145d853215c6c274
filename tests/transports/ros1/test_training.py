import signal
import sys

import pytest

import sim2real
from sim2real.runs.folder import RunFolder

from support import progress, tiny, wait_for

pytestmark = pytest.mark.ros


def backed_up_steps(folder):
    return RunFolder(folder).load_backup()["learner"]["steps"]


@pytest.mark.long
def test_an_interrupted_launch_resumes_to_the_same_policy(ros, tmp_path, grounding):
    config, out = tiny(train__steps=256 * 150), tmp_path / "my run"
    (tmp_path / "c.yaml").write_text(tiny().to_yaml())
    arguments = {
        "config": "c.yaml",
        "out": "my run",
        "grounding": grounding,
        "set": f"seed=0 train.steps={256 * 150}",
    }

    launch = ros.launch("train", **arguments)
    wait_for(lambda: len(progress(out)) > 3)
    launch.send_signal(signal.SIGINT)
    launch.wait(60)
    assert 3 * 256 <= (reached := backed_up_steps(out)) < config.train.steps

    ros.launch("train", **arguments).wait(180)
    assert f"Resuming from step {reached}" in (out / "train.log").read_text()
    sim2real.train(config, tmp_path / "whole", grounding)
    assert (out / "policy.onnx").read_bytes() == (tmp_path / "whole/policy.onnx").read_bytes()
    assert progress(out) == progress(tmp_path / "whole")


@pytest.mark.long
def test_training_through_topics_backs_up_at_shutdown_and_resumes(ros, tmp_path, grounding):
    config = tiny(
        sim__backend="ros", train__envs=1, train__epoch_steps=50, train__steps=3000, train__pretrain__share=0
    )
    (tmp_path / "c.yaml").write_text(config.to_yaml())
    ros.launch("sim", config="c.yaml")
    launch = ros.launch("train", config="c.yaml", out="t", grounding=grounding)
    wait_for(lambda: progress(tmp_path / "t"))
    assert "kl" in [figure["key"] for figure in ros.echo("/trainer/metrics")["values"]]
    ros.run("rosnode", "kill", "/trainer")
    launch.wait(60)
    assert backed_up_steps(tmp_path / "t") < 3000

    ros.launch("train", config="c.yaml", out="t", grounding=grounding).wait(180)
    assert [(row["steps"], row["phase"]) for row in progress(tmp_path / "t")] == [
        (str(n), "ros") for n in range(50, 3001, 50)
    ]
    assert "episodes restarted" in (tmp_path / "t/train.log").read_text()
    assert not ros.heard("cmd_vel")


SAME_EPISODES = """
import numpy as np, sim2real
def episodes(backend):
    env = sim2real.make(sim2real.load_config("demo", {"sim.backend": backend}))
    seen = []
    for seed in (1, 2):
        seen += [env.reset(seed=seed)[0], *(env.step([1, 0.3])[0] for _ in range(10))]
    env.close()
    return np.array(seen)
print(abs(episodes("ros") - episodes("pybullet")).max())
"""


def test_lock_step_gives_the_episodes_of_the_simulator_in_process(ros):
    ros.launch("sim", config="demo")
    result = ros.run(sys.executable, "-c", SAME_EPISODES)
    assert float(result.stdout) < 0.01, result.stderr
