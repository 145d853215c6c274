"""The base of every config section."""

import difflib
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator

from sim2real.core.files import as_path

FilePath = Annotated[Path, AfterValidator(lambda path: as_path(path).resolve())]
"""Absolute once loaded, so that a stored config means the same from any folder."""


class Section(BaseModel):
    """An immutable group of keys. The string under a field is its entry in the reference."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)
    read_elsewhere: ClassVar[tuple[str, ...]] = ()
    """Keys that never reach the model, but whose misspellings do."""

    @model_validator(mode="before")
    @classmethod
    def _as_people_write_it(cls, values: Any) -> Any:
        if values is None:  # a YAML heading with nothing under it
            return {}
        if not isinstance(values, dict):
            return values
        for key, value in values.items():
            field = cls.model_fields.get(key)
            if not field and cls.model_config["extra"] == "forbid":
                raise ValueError(cls.unknown(key))
            # Pydantic would take `off` for the number 0.
            if isinstance(value, bool) and not (field and field.annotation in (bool, bool | None)):
                raise ValueError(
                    f"'{key}' is not a switch, so it takes no true, false, yes, no, on or off; null unsets"
                )
        left_empty = {key for key, field in cls.model_fields.items() if field.default in ({}, ())}
        return {key: value for key, value in values.items() if value is not None or key not in left_empty}

    @classmethod
    def unknown(cls, key: Any) -> str:
        """What to tell a user who gives a key that it lacks."""
        close = difflib.get_close_matches(str(key), [*cls.model_fields, *cls.read_elsewhere], n=1)
        hint = f"did you mean '{close[0]}'?" if close else "see docs/configuration.md"
        return f"unknown key '{key}'; {hint}"

    def dotted(self, only_given: bool = False) -> dict[str, Any]:
        """Every value as plain data, by its dotted key."""
        return _flatten(self.model_dump(mode="json", exclude_unset=only_given))


def differences(was: dict[str, Any], now: dict[str, Any]) -> dict[str, str]:
    """A phrase for each key whose value differs."""
    return {
        key: f"{key} was {was.get(key)}, now {now.get(key)}"
        for key in was | now
        if was.get(key) != now.get(key)
    }


def _flatten(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        if value and isinstance(value, dict):
            flat |= _flatten(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat
