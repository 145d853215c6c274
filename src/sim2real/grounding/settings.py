"""The `grounding` section."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from sim2real.core.section import Section

Method = Literal["ensemble", "physical", "none", "randomize", "gat", "gat_history", "sgat"]


class GroundingSettings(Section):
    """How the simulator is made to move like the robot."""

    method: Method = "ensemble"
    """A physical fit with a residual ensemble. Or, to compare with: the physical fit alone, no grounding,
    domain randomisation, or one-step GAT, plain, with a history of commands, or stochastic."""
    memory: PositiveFloat = 0.6
    """How far back `gat_history`, and the model of an `env`, see commands (s). The default method finds
    delays of up to 2 s by itself."""
    members: PositiveInt = 4
    """Networks in the residual ensemble."""
    spread: float = Field(default=1.0, gt=0, le=1.5)
    """For `randomize` on wheels or legs: how far its ranges reach from a faultless robot, as a multiple of
    the usual."""
    held_out: float = Field(default=0.2, gt=0, le=0.5)
    """The share of each log, at its end, that validates the fit."""
    fields: tuple[NonNegativeInt, ...] | None = None
    """With `env`, the entries of the observation that actions drive, such as velocities. Unset, all."""
    blend: float = Field(default=1.0, ge=0, le=1)
    """For the GAT methods only: the share of the corrected command in the one that is sent."""
