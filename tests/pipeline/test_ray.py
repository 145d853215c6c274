"""In a process of its own, which is how Ray's settings for loopback take effect."""

import os
import subprocess
import sys

import pytest

import sim2real

from support import CLI, outcome, tiny

PROGRAM = """
import gc, os, signal, sys, sim2real
from sim2real.pipeline.training import train_with
from sim2real.core.workers.ray_worker import RayWorker

def kill_a_worker(row):
    if row["epoch"] == 1:
        import ray
        assert ray.util.get_node_ip_address() == "127.0.0.1"
        assert signal.getsignal(signal.SIGTERM) is signal.default_int_handler
        worker = next(thing for thing in gc.get_objects() if type(thing) is RayWorker)
        os.kill(ray.get(worker.actor.__ray_call__.remote(lambda _: os.getpid())), signal.SIGKILL)

signal.signal(signal.SIGTERM, signal.default_int_handler)
config = sim2real.load_config(sys.argv[1], {"train.ray_address": "local"})
train_with(config, sys.argv[2], None, on_epoch=kill_a_worker)
"""


@pytest.mark.long
def test_ray_survives_a_killed_worker_and_matches_processes(tmp_path):
    config = tiny(sim__backend="pybullet", train__pretrain__share=0, train__evaluations=1)
    (tmp_path / "config.yaml").write_text(config.to_yaml())
    subprocess.run(
        [sys.executable, "-c", PROGRAM, tmp_path / "config.yaml", tmp_path / "ray"], check=True, timeout=300
    )
    assert "died; starting another" in (tmp_path / "ray/train.log").read_text()
    sim2real.train(config, tmp_path / "processes")
    assert (tmp_path / "ray/policy.onnx").read_bytes() == (tmp_path / "processes/policy.onnx").read_bytes()


ES_PROGRAM = """
import gc, os, signal, sys, threading, sim2real
from sim2real.learning.population import RayPopulation
from sim2real.pipeline.training import train_with

def kill_a_worker(row):
    if row["epoch"] == 1:
        import ray
        actor = next(thing for thing in gc.get_objects() if type(thing) is RayPopulation).actors[0]
        pid = ray.get(actor.__ray_call__.remote(lambda _: os.getpid()))
        os.kill(pid, signal.SIGSTOP)  # so that it dies with a job in hand
        threading.Timer(1, os.kill, (pid, signal.SIGKILL)).start()
        print("killed")

config = sim2real.load_config(sys.argv[1], {"train.ray_address": "local"})
train_with(config, sys.argv[2], None, on_epoch=kill_a_worker)
"""


@pytest.mark.long
def test_es_on_ray_survives_a_killed_worker_and_matches_one_process(tmp_path):
    config = tiny(train__algorithm="es", train__cost_limit=None, train__es__episodes=2, train__steps=1500)
    (tmp_path / "config.yaml").write_text(config.to_yaml())
    command = [sys.executable, "-c", ES_PROGRAM, tmp_path / "config.yaml", tmp_path / "ray"]
    assert "killed" in subprocess.check_output(command, text=True, timeout=300)
    sim2real.train(config, tmp_path / "here")
    assert outcome(tmp_path / "ray") == outcome(tmp_path / "here")


@pytest.mark.long
def test_workers_that_ray_kills_for_memory_end_the_training_with_one_message(tmp_path):
    config = tiny(sim__backend="pybullet", train__pretrain__share=0, train__ray_address="local")
    (tmp_path / "config.yaml").write_text(config.to_yaml())
    always_short = {"RAY_memory_usage_threshold": "0.001", "RAY_memory_monitor_refresh_ms": "50"}
    command = [*CLI, "train", tmp_path / "config.yaml", "--out", tmp_path / "ray"]
    done = subprocess.run(command, env=os.environ | always_short, capture_output=True, text=True, timeout=300)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert "replacements all died" in done.stderr
