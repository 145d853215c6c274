"""The `task.layout` section."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BeforeValidator, Field, PositiveFloat, model_validator
from typing_extensions import Self

from sim2real.core.section import Section
from sim2real.jointed.spec import Name

TERMS = (
    *("base_velocity", "angular_velocity", "projected_gravity", "orientation", "twist"),
    *("joint_positions", "joint_velocities", "last_action", "clock", "constant"),
)
LONGEST_HISTORY = 200

Range: TypeAlias = tuple[float, float]


class Term(Section):
    """One term of the observation. Its name alone will do, where the rest is as usual."""

    term: str
    """[One of ours](your-own-policy.md#a-layout-of-your-own), or of `task.observations`."""
    scale: float | tuple[float, ...] = 1.0
    """For all of its numbers, or for each."""
    clip: Range | None = None
    """The least and the greatest, before scaling."""
    history: int = Field(default=1, ge=1, le=LONGEST_HISTORY)
    """How many of its values the policy sees, with the newest."""
    joints: tuple[Name, ...] = ()
    """Of `joint_positions` or `joint_velocities`, in order. Unset, the layout's."""
    absolute: bool = False
    """Whether `joint_positions` count from zero, and not from the stance."""
    order: Literal["wxyz", "xyzw"] = "wxyz"
    """Of an `orientation`."""
    period: PositiveFloat | None = None
    """Of a `clock` (s)."""
    waves: tuple[Literal["sin", "cos"], ...] = ("sin", "cos")
    """A `clock` gives each of these in turn, for all of its `phases`."""
    phases: tuple[float, ...] = (0.0,)
    """As shares of its period."""
    values: tuple[float, ...] = ()
    """Of a `constant`."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.term == "clock" and not self.period:
            raise ValueError("a clock needs its `period`")
        if self.term == "constant" and not self.values:
            raise ValueError("a constant needs its `values`")
        return self


def _name_alone(given: Any) -> Any:
    return {"term": given} if isinstance(given, str) else given


class Layout(Section):
    """What a policy from another tool sees and does. `sim2real import` writes it. Positions are the model's,
    whatever `robot.signs` and `robot.zeros` are."""

    joints: tuple[Name, ...] = Field(min_length=1)
    """In the order of its actions."""
    stance: dict[Name, float] = {}  # noqa: RUF012
    """Its default pose. Unset, `robot.home`."""
    observation: tuple[Annotated[Term, BeforeValidator(_name_alone)], ...] = Field(min_length=1)
    """Its terms, in order."""
    history_order: Literal["oldest_first", "newest_first"] = "oldest_first"
    """Of the values in a history."""
    history_by: Literal["term", "frame"] = "term"
    """Whether each term's history is together, or each moment's terms."""
    history_start: Literal["first", "zeros"] = "first"
    """What fills a history as an episode begins."""
    action_scale: PositiveFloat | tuple[PositiveFloat, ...] = 1.0
    """A target is the stance, plus this times the action."""
    action_offset: tuple[float, ...] | None = None
    """In place of that stance."""
    action_clip: PositiveFloat = 100.0
    """The largest action."""
    target_ranges: tuple[Range, ...] | None = None
    """Of each joint's target. They are within its limits in any case."""
    twist_ranges: tuple[Range, Range, Range] | None = None
    """The speeds and the yaw rates that it was trained on. Unset, within `task.max_twist`."""

    @model_validator(mode="after")
    def _sizes_agree(self) -> Self:
        if len(set(self.joints)) < len(self.joints):
            raise ValueError("a layout names a joint twice")
        for key in ("action_scale", "action_offset", "target_ranges"):
            given = getattr(self, key)
            if isinstance(given, tuple) and len(given) != len(self.joints):
                raise ValueError(f"{key} has {len(given)} entries, and the layout {len(self.joints)} joints")
        if self.history_by == "frame" and len({term.history for term in self.observation}) > 1:
            raise ValueError("with history_by: frame, every term has the same history")
        return self

    @property
    def depth(self) -> int:
        """The longest history."""
        return max(term.history for term in self.observation)

    def find(self, name: str) -> Term | None:
        return next((term for term in self.observation if term.term == name), None)

    def changed(self, **changes: Any) -> "Layout":
        return self.model_copy(update=changes)

    def with_term(self, old: Term, **changes: Any) -> "Layout":
        new = old.model_copy(update=changes)
        return self.changed(observation=tuple(new if term is old else term for term in self.observation))
