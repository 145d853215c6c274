import json
import subprocess
import sys

import pytest
import torch

import sim2real
from sim2real.core.arrays import DeviceArrays
from sim2real.learning.networks import GaussianPolicy
from sim2real.learning.rollout import Collector
from sim2real.pipeline.assembly import sim_batch
from sim2real.pipeline.folders import load_grounding

from support import TINY, tiny


def test_the_planar_path_imports_neither_pybullet_nor_ros(log, tmp_path):
    program = """
import json, sys, sim2real
config = sim2real.load_config("demo", json.loads(sys.argv[1]))
sim2real.ground(config, sys.argv[2], "g"), sim2real.train(config, "t", "g"), sim2real.evaluate("t")
print({"pybullet", "rospy"} & set(sys.modules))"""
    command = [sys.executable, "-c", program, json.dumps(TINY | {"grounding.method": "randomize"}), log]
    assert subprocess.check_output(command, text=True, cwd=tmp_path) == "set()\n"


def collector_on(device, grounding):
    config = tiny()
    batch = sim_batch(config, "planar", 8, load_grounding(config, grounding), device)
    policy = GaussianPolicy(batch.observation_size, batch.action_low, batch.action_high, config.train.network)
    return Collector(batch, 256, 0, device), policy.to(device)


def test_collection_reads_nothing_back_from_the_device(grounding):
    collector, policy = collector_on("meta", grounding)
    assert collector.collect(policy, DeviceArrays("meta")).result.reward.is_meta


@pytest.fixture(scope="module")
def planar_grounding(log, tmp_path_factory):
    folder = tmp_path_factory.mktemp("planar")
    sim2real.ground(tiny(), log, folder)
    return folder


@pytest.mark.cuda
def test_collection_never_synchronises_cuda(planar_grounding):
    (collector, policy), random = collector_on("cuda", planar_grounding), DeviceArrays("cuda")
    torch.cuda.set_sync_debug_mode("error")
    try:
        rollout = collector.collect(policy, random)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert rollout.result.truncated.sum() == 8


@pytest.mark.cuda
@pytest.mark.parametrize(("first", "second"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_backup_moves_between_devices(tmp_path, planar_grounding, first, second):
    sim2real.train(tiny(device=first), tmp_path, planar_grounding)
    result = sim2real.train(tiny(device=second, train__steps=2048), tmp_path, planar_grounding)
    assert (result["resumed_from_step"], result["steps"]) == (1024, 2048)
