"""Train Stable-Baselines3's PPO on a grounded simulator, and write its policy as ONNX."""

import argparse

import torch
from stable_baselines3 import PPO

import sim2real

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("config")
parser.add_argument("grounding", help="A folder that `sim2real ground` wrote.")
parser.add_argument("out", help="The ONNX file to write.")
parser.add_argument("--steps", type=int, default=2_000_000)
arguments = parser.parse_args()

config = sim2real.load_config(arguments.config, {"sim.backend": "planar"})
env = sim2real.make_sb3(config, 256, grounding=arguments.grounding, cost_weight=0.3)
model = PPO(
    "MlpPolicy", env, n_steps=32, batch_size=1024, n_epochs=4, learning_rate=1e-3, seed=0, device="cpu"
)
model.learn(arguments.steps)

mean_action = torch.nn.Sequential(model.policy.mlp_extractor.policy_net, model.policy.action_net)
observation = torch.zeros(1, *env.observation_space.shape)
torch.onnx.export(
    mean_action, (observation,), arguments.out, input_names=["obs"], dynamic_axes={"obs": [0]}, dynamo=False
)
