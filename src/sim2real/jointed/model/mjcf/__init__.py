"""The user's model as an `MjSpec`, and what is derived from it. Only this part of `model` needs MuJoCo."""
