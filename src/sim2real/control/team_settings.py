"""The `agents` section."""

from typing import Literal

from sim2real.core.section import Section


class AgentSettings(Section):
    """Several agents in one episode: a fleet of `task.robots`, or a PettingZoo environment."""

    control: Literal["centralized", "decentralized", "concurrent"] | None = None
    """`centralized`: one policy for the joint observation and action. `decentralized`: one that every
    agent runs. `concurrent`: one for each. With `env`, setting it makes that a PettingZoo id. Unset, a
    fleet is `decentralized`."""
    reward: Literal["individual", "team"] = "individual"
    """What each agent learns from: its own reward, or the mean of those still playing."""
