"""The keys of `task` that weigh a task's terms, shape them, or add terms of the user's own."""

from typing import Annotated, Any, Literal, Protocol

from pydantic import BeforeValidator, ConfigDict, Field, NonNegativeInt, model_validator
from typing_extensions import Self

from sim2real.core.section import FilePath, Section

Function = Annotated[str, Field(pattern=r"^[\w.]+:[\w.]+$")]


class AddedTerm(Section):
    """A reward or a cost that the built-in tasks lack."""

    function: Function | None = None
    """As `module:function`. Unset, the term is one that a task of your own declares."""
    weight: float = 1.0


def _weight_alone(given: Any) -> Any:
    return {"weight": given} if isinstance(given, int | float) else given


class Weights(Section):
    """A weight for each term, by its name. A subclass lists the built-in terms as its fields."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Annotated[AddedTerm, BeforeValidator(_weight_alone)]] = Field(init=False)

    @property
    def added(self) -> dict[str, AddedTerm]:
        return self.__pydantic_extra__

    @classmethod
    def usual(cls, name: str) -> float:
        """The weight of a built-in term, unless the config gives another."""
        return cls.model_fields[name].default

    @classmethod
    def unset_for_own_task(cls, task: Any) -> Any:
        """A `task` section's plain data, in which no built-in reward's default overrules the weight that a
        user's class gives to a term of the same name."""
        if not (isinstance(task, dict) and ":" in str(task.get("name"))):
            return task
        given = task.get("rewards") or {}
        return (
            task | {"rewards": dict.fromkeys(cls.model_fields) | given} if isinstance(given, dict) else task
        )

    def weight_of(self, name: str, otherwise: float) -> float:
        if name in self.added:
            return self.added[name].weight
        weight = getattr(self, name) if name in type(self).model_fields else None
        return otherwise if weight is None else weight

    def check_all_are_built_in(self, key: str) -> None:
        """Raise ValueError at a name that has no function, and that no built-in task has."""
        for name, term in self.added.items():
            if not term.function:
                raise ValueError(f"{key}: {self.unknown(name)}")


class CostWeights(Weights):
    @model_validator(mode="after")
    def _are_not_negative(self) -> Self:
        for name, term in self.added.items():
            if term.weight < 0:
                raise ValueError(f"the weight of the cost '{name}' cannot be negative")
        return self


class ObservationSettings(Section):
    """How one term of the observation is shown."""

    function: Function | None = None
    """As `module:function`, for a term of your own."""
    scale: float = 1.0
    """The term is multiplied by this."""
    history: NonNegativeInt | None = None
    """How many of its earlier values follow it, newest first. Unset, as many as the task has it with."""
    group: Literal["actor", "critic", "none"] = "actor"
    """Who sees it: the policy; only the critics, which see the true state in training; or nobody."""

    @model_validator(mode="after")
    def _only_the_actor_has_a_history(self) -> Self:
        if self.history and self.group != "actor":
            raise ValueError("only a term of the actor's has a history")
        return self


class TaskSettings(Protocol):
    """What the `task` sections of all kinds of robot have."""

    @property
    def folder(self) -> FilePath | None: ...
    @property
    def robots(self) -> int: ...
    @property
    def steps(self) -> int: ...
    @property
    def action_history(self) -> int: ...
    @property
    def smoothness(self) -> float | None: ...
    @property
    def rewards(self) -> Weights: ...
    @property
    def costs(self) -> Weights: ...
    @property
    def observations(self) -> dict[str, ObservationSettings]: ...
