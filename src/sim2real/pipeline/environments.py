"""`make`, `make_vec`, `make_sb3` and `simulated`."""

from typing import Any, Literal

from sim2real.config import Config, ConfigSource, load_config
from sim2real.control.teams import controlled
from sim2real.core.errors import InputError
from sim2real.core.extras import import_extra
from sim2real.core.vec_env import VecEnv
from sim2real.embodiments.base import Embodiment
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.embodiments.plan import Plan
from sim2real.grounding.grounding import Grounding
from sim2real.integrations.to_gymnasium import RobotEnv, RobotVectorEnv
from sim2real.pipeline.folders import StrPath, load_grounding

Where = Literal["sim", "real"]


def make(config: ConfigSource, on: Where = "sim", grounding: StrPath | None = None) -> Any:
    """The config's task as a Gymnasium environment, on the simulator or on the real robot.

    `grounding` is a folder that `ground` wrote, and corrects the simulator. A team that is not
    `centralized` comes as a PettingZoo parallel environment.
    """
    env = _env(load_config(config), on, 1, grounding)
    if env.spaces.team == 1:
        return RobotEnv(env)
    import_extra("pettingzoo", "a team's environment")
    from sim2real.integrations.to_pettingzoo import TeamEnv

    return TeamEnv(env)


def make_vec(
    config: ConfigSource, n: int, on: Where = "sim", grounding: StrPath | None = None
) -> RobotVectorEnv:
    """As `make`, for `n` robots at once."""
    if n < 1:
        raise InputError(f"n must be at least 1, not {n}")
    env = _env(load_config(config), on, n, grounding)
    if env.spaces.team > 1 or env.idle is not None:
        env.close()
        raise InputError("make_vec takes a team only if it is centralized, and no `env` that is vectorised")
    return RobotVectorEnv(env)


def make_sb3(
    config: ConfigSource,
    n: int,
    on: Where = "sim",
    grounding: StrPath | None = None,
    cost_weight: float = 0.0,
) -> Any:
    """As `make_vec`, for Stable-Baselines3. That has no cost limit: `cost_weight` gives a penalty."""
    from sim2real.integrations.to_stable_baselines import StableBaselinesEnv

    return StableBaselinesEnv(make_vec(config, n, on, grounding), cost_weight)


def simulated(config: ConfigSource, grounding: StrPath | None = None, seed: int = 0) -> Any:
    """The simulator as a driver, for a controller of your own: `send`, `read`, `advance`, `reset` and
    `close`.

    With a `grounding`, each `seed` draws one plausible robot, whose sensors have the faults that were
    measured. It reads what the robot would: `pose`, `velocity` and `scan` for a base, and `joint_positions`
    and `joint_velocities` for joints, with `orientation` and `angular_velocity` on legs. No guard stands in
    between.
    """
    config = load_config(config)
    embodiment = embodiment_of(config)
    loaded = load_grounding(config, grounding)
    return embodiment.simulation.driver(loaded and embodiment.grounder.drawn(loaded, seed), seed)


def registered(
    config: ConfigSource, on: Where = "sim", grounding: StrPath | None = None, render_mode: str | None = None
) -> Any:
    """`make`, as `gymnasium.make` calls it."""
    if render_mode:  # the kind of error at which Stable-Baselines3 tries again without
        raise TypeError("there is no render_mode; `sim2real evaluate --show` and `--video` show a policy")
    return make(config, on, grounding)


def registered_vec(
    num_envs: int, config: ConfigSource, on: Where = "sim", grounding: StrPath | None = None
) -> RobotVectorEnv:
    """`make_vec`, as `gymnasium.make_vec` calls it."""
    return make_vec(config, num_envs, on, grounding)


def check_where(on: str) -> None:
    if on not in ("sim", "real"):
        raise InputError(f"`on` must be 'sim' or 'real', not {on!r}")


def env_on(embodiment: Embodiment, on: Where, count: int, grounding: Grounding | None) -> VecEnv:
    """Open `count` episodes: in the simulator with no guard, or on the real side behind it."""
    check_where(on)
    if on == "real":
        return embodiment.loop(Plan(count=count))
    return embodiment.sim_env(embodiment.simulation.backend, count, grounding)


def _env(config: Config, on: Where, count: int, grounding: StrPath | None) -> VecEnv:
    if grounding is not None and on == "real":
        raise InputError("a grounding corrects the simulator, and does not apply to on='real'")
    embodiment_of(config).own_code.check()
    env = env_on(embodiment_of(config).in_training, on, count, load_grounding(config, grounding))
    return controlled(env, config.agents)
