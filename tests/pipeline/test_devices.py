import json
import os
import subprocess
import sys
import threading
import warnings
from contextlib import closing
from functools import partial

import pytest
import torch

import sim2real
from sim2real import summaries
from sim2real.core.arrays import DeviceArrays
from sim2real.core.devices import choose_device, why_no_gpu
from sim2real.core.state import to_plain
from sim2real.core.threads import torch_threads
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.learning.algorithms import ALGORITHMS, make_algorithm
from sim2real.learning.collector import Collector
from sim2real.learning.learner import Learner
from sim2real.pipeline.batch_sizes import batch_scale
from sim2real.pipeline.doctor import doctor
from sim2real.pipeline.folders import load_grounding
from sim2real.pipeline.phases import phases_of
from sim2real.pipeline.training import train_with

import graphs
from support import ROOT, TINY, cli, outcome, progress, tiny


def test_the_planar_path_imports_neither_pybullet_nor_ros(log, tmp_path):
    program = """
import json, sys, sim2real
config = sim2real.load_config("demo", json.loads(sys.argv[1]))
sim2real.ground(config, sys.argv[2], "g"), sim2real.train(config, "t", "g"), sim2real.evaluate("t")
print({"pybullet", "rospy"} & set(sys.modules))"""
    command = [sys.executable, "-c", program, json.dumps(TINY | {"grounding.method": "randomize"}), log]
    assert subprocess.check_output(command, text=True, cwd=tmp_path) == "set()\n"


def ready_on(device, grounding, **overrides):
    """What collects a rollout."""
    config = tiny(**overrides)
    collector = Collector(
        partial(embodiment_of(config).sim_env, "planar", 8, load_grounding(config, grounding), device),
        256,
        device,
    )
    env, random = collector.env, DeviceArrays(device)
    algorithm = make_algorithm(env.spaces, config.train, device, 0)
    collector.begin(0, algorithm.memory_size)
    return lambda: collector.collect(algorithm.explorer(env.arrays, (collector.length, env.count), 0, random))


@pytest.mark.parametrize("overrides", [{}, {"task__robots": 3, "train__network__kind": "lstm"}])
def test_collection_reads_nothing_back_from_the_device(planar_grounding, overrides, monkeypatch):
    monkeypatch.setattr(torch.__future__, "_swap_module_params_on_conversion", True)  # as moving to CUDA does
    assert ready_on("meta", planar_grounding, **overrides)().result.reward.is_meta


@pytest.mark.cuda
def test_collection_never_synchronises_cuda(planar_grounding):
    collect = ready_on("cuda", planar_grounding)
    torch.cuda.set_sync_debug_mode("error")
    try:
        rollout = collect()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert rollout.result.truncated.sum() == 8


@pytest.mark.cuda
@pytest.mark.parametrize(("first", "second"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_backup_moves_between_devices(tmp_path, planar_grounding, first, second):
    sim2real.train(tiny(device=first), tmp_path, planar_grounding)
    result = sim2real.train(tiny(device=second, train__steps=2048), tmp_path, planar_grounding)
    assert (result["resumed_from_step"], result["steps"]) == (1024, 2048)


@pytest.mark.cuda
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_algorithm_trains_on_cuda(tmp_path, planar_grounding, algorithm):
    config = tiny(
        device="cuda", train__algorithm=algorithm, train__cost_limit=None, train__replay__warm_up=256
    )
    assert sim2real.train(config, tmp_path, planar_grounding)["steps"] >= 1024


@pytest.mark.parametrize("algorithm", ["dqn", "sac", "ddpg"])
def test_a_gradient_step_from_replay_reads_nothing_back(algorithm):
    config = tiny(train__algorithm=algorithm, train__cost_limit=None, train__replay__warm_up=1)
    with closing(
        Learner(phases_of(config, None, graphs.DEVICE), config.train, 0, graphs.DEVICE, None)
    ) as learner:
        learner.epoch()
        trained, before = learner.algorithm, to_plain(learner.algorithm.policy)
        with graphs.NeverWaiting():
            trained.gradient_step(trained._sample_batch(learner.random), 0.01, learner.random)
    assert any((before[name] != weights).any() for name, weights in to_plain(trained.policy).items())


def test_the_result_does_not_depend_on_the_threads(planar_grounding, tmp_path, monkeypatch):
    sizes = {"train__envs": 256, "train__epoch_steps": 2048, "train__minibatch": 1024, "train__steps": 6144}
    config = tiny(device="cpu", **sizes)
    for threads in (1, 4):
        monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
        with torch_threads(threads):
            sim2real.train(config, tmp_path / str(threads), planar_grounding)
    assert any(thread.name.startswith("sim2real") for thread in threading.enumerate())
    assert outcome(tmp_path / "1") == outcome(tmp_path / "4")


def test_fused_training_resumes_bit_for_bit(planar_grounding, tmp_path):
    config = tiny(train__envs=256, train__epoch_steps=2048, train__steps=10240, task__obstacles=2)
    sim2real.train(config, tmp_path / "whole", planar_grounding)

    def interrupt(row):
        if row["epoch"] == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_with(config, tmp_path / "cut", load_grounding(config, planar_grounding), on_epoch=interrupt)
    assert sim2real.train(config, tmp_path / "cut", planar_grounding)["resumed_from_step"] == 6144
    assert outcome(tmp_path / "whole") == outcome(tmp_path / "cut")


@pytest.fixture
def asked_afresh():
    why_no_gpu.cache_clear()
    yield
    why_no_gpu.cache_clear()


def test_a_driver_that_is_too_old_is_named_each_time(asked_afresh, monkeypatch):
    def is_available():
        warnings.warn("The NVIDIA driver on your system is too old (found version 12080).", stacklevel=1)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)

    monkeypatch.setattr(torch.cuda, "is_available", is_available)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    for _ in range(2):
        with pytest.raises(
            sim2real.InputError, match=r"built for CUDA 13\.0.*driver on your system is too old"
        ):
            choose_device("cuda")


@pytest.fixture
def old_gpu(asked_afresh, monkeypatch):
    """As torch behaves with a card that it has no kernels for."""

    def fail(*arguments, **keywords):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore")

    answers = {
        "is_available": True,
        "get_device_name": "GTX 1080",
        "get_device_capability": (6, 1),
        "get_arch_list": ["sm_75", "sm_90"],
    }
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda answer=answer: answer)
    monkeypatch.setattr(torch, "ones", fail)


def test_auto_passes_over_a_gpu_that_torch_cannot_use(old_gpu, caplog):
    assert choose_device("auto") == "cpu"
    assert "GTX 1080 (sm_61)" in caplog.text
    with pytest.raises(sim2real.InputError, match="built for sm_75, sm_90"):
        choose_device("cuda")


@pytest.mark.parametrize(
    ("overrides", "scale"),
    [
        ({}, 1),
        ({"train.steps": 10_000_000}, 3),
        ({"train.steps": 10**9}, 16),
        ({"train.steps": 10**9, "train.pretrain.envs": 512}, 1),
        ({"train.steps": 10**9, "train.pretrain.share": 0}, 1),
        ({"train.steps": 10**9, "train.algorithm": "sac"}, 1),
    ],
)
def test_batches_grow_with_the_device_and_the_training(overrides, scale):
    assert batch_scale(sim2real.load_config("demo", overrides), capacity=16) == scale


def test_a_training_keeps_its_batches_on_another_device(tmp_path, monkeypatch):
    config = sim2real.load_config("demo", {"sim.backend": "planar", "train.steps": 10**7})

    def interrupt(row):
        raise KeyboardInterrupt

    for capacity in (2, 1):
        monkeypatch.setattr("sim2real.pipeline.training.capacity", lambda device, capacity=capacity: capacity)
        with pytest.raises(KeyboardInterrupt):
            train_with(config, tmp_path, None, on_epoch=interrupt)
    assert [row["steps"] for row in progress(tmp_path)] == ["32768", "65536"]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_the_doctor_names_the_parts_and_trains(device):
    result = doctor(device, seconds=0)
    assert torch.__version__.startswith(result["found"]["torch"])
    assert "BROKEN" not in summaries.doctor(result)
    assert result["self_test"]["device"] == device
    assert result["self_test"]["return_after"] > result["self_test"]["return_before"] + 5


def test_the_doctor_names_a_broken_part_and_needs_no_torch(tmp_path):
    (tmp_path / "torch.py").write_text("raise OSError('libcudart is missing')")
    path = os.pathsep.join([str(tmp_path), *sys.path])
    done = cli("doctor", "--json", env=os.environ | {"PYTHONPATH": path})
    result = json.loads(done.stdout)
    assert "libcudart is missing" in result["found"]["torch"]
    assert result["self_test"] is None


@pytest.mark.parametrize(
    ("gpu", "mirrored", "said", "installs"),
    [(1, 0, "", 1), (1, 1, "cannot be had", 2), (0, 0, "an NVIDIA GPU", 0)],
)
def test_set_up_prefers_the_cpu_build_of_torch(tmp_path, gpu, mirrored, said, installs):
    """`gpu` and `mirrored` are the exit statuses of an nvidia-smi and a pip that do nothing."""
    programs = {
        "nvidia-smi": f"exit {gpu}",
        "pip": f'[ $1 = show ] && exit 1; echo "$*" >>asked; exit {mirrored}',
    }
    for name, text in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    (tmp_path / "asked").touch()
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    command = ["bash", ROOT / "scripts" / "install-torch.sh", "pip"]
    assert said in subprocess.check_output(command, text=True, cwd=tmp_path, env=environment)
    assert (tmp_path / "asked").read_text().count("+cpu") == installs
