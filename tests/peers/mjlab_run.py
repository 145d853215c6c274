"""Run in mjlab's environment: `hung MODEL ACTUATORS TARGETS OUT`, or `go1 ACTUATORS OUT`."""

import sys

import mujoco
import numpy as np
import torch
from mjlab.entity import Entity, EntityArticulationInfoCfg, EntityCfg
from mjlab.sim import MujocoCfg, Simulation, SimulationCfg

from sim2real.integrations.mjlab import GroundedActuatorCfg


def hung(model, actuators, targets, out):
    """Hold each row of targets for four steps, in three environments."""
    articulation = EntityArticulationInfoCfg(actuators=(GroundedActuatorCfg(file=actuators),))
    robot = Entity(EntityCfg(spec_fn=lambda: mujoco.MjSpec.from_file(model), articulation=articulation))
    settings = SimulationCfg(mujoco=MujocoCfg(timestep=0.005), njmax=20, nconmax=4)
    sim = Simulation(3, settings, robot.compile(), "cpu")
    robot.initialize(sim.mj_model, sim.model, sim.data, "cpu")
    positions = []
    for target in torch.tensor(np.load(targets), dtype=torch.float32):
        robot.set_joint_position_target(target.expand(3, -1))
        for _ in range(4):
            robot.write_data_to_sim()
            sim.step()
        positions.append(robot.data.joint_pos.numpy().copy())
    np.save(out, positions)


def go1(actuators, out):
    """Stand for a second in mjlab's own task, and export an untrained policy as mjlab does."""
    from mjlab.envs import ManagerBasedRlEnv
    from mjlab.rl.exporter_utils import attach_metadata_to_onnx, get_base_metadata
    from mjlab.tasks.velocity.config.go1.env_cfgs import unitree_go1_flat_env_cfg

    settings = unitree_go1_flat_env_cfg()
    settings.scene.num_envs = 2
    if actuators != "-":
        robot = settings.scene.entities["robot"]
        robot.articulation.actuators = (GroundedActuatorCfg(file=actuators),)
    env = ManagerBasedRlEnv(settings, "cpu")
    observations, _ = env.reset()
    for _ in range(50):
        observations, *_ = env.step(torch.zeros(2, 12))
    print("heights", *env.scene["robot"].data.root_link_pos_w[:, 2].tolist())
    seen = observations["actor"][:1]
    torch.onnx.export(torch.nn.Linear(seen.shape[1], 12), (seen,), out, dynamo=False)
    attach_metadata_to_onnx(out, get_base_metadata(env, "local"))


if __name__ == "__main__":
    {"hung": hung, "go1": go1}[sys.argv[1]](*sys.argv[2:])
