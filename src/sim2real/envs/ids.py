"""Importing this registers our tasks with Gymnasium."""

import gymnasium as gym

for _name, _preset in {
    "TurtleBot3Goal": "turtlebot3",
    "NeatoGoal": "neato",
    "JackalGoal": "jackal",
    "F1TenthDrive": "f1tenth",
}.items():
    gym.register(
        f"sim2real/{_name}-v0",
        entry_point="sim2real.pipeline.environments:registered",
        vector_entry_point="sim2real.pipeline.environments:registered_vec",
        kwargs={"config": _preset},
    )
