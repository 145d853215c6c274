"""The base of every config section."""

import difflib
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator

from sim2real.core.files import as_path

FilePath = Annotated[Path, AfterValidator(lambda path: as_path(path).resolve())]
"""Absolute once loaded, so that a stored config means the same from any folder."""


class Section(BaseModel):
    """An immutable group of keys. The string under a field is its entry in the reference."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, values: Any) -> Any:
        if values is None:  # a YAML heading with nothing under it
            return {}
        if isinstance(values, dict):
            for key in values:
                if key not in cls.model_fields:
                    close = difflib.get_close_matches(str(key), cls.model_fields, n=1)
                    hint = f"did you mean '{close[0]}'?" if close else "see docs/configuration.md"
                    raise ValueError(f"unknown key '{key}'; {hint}")
        return values

    def dotted(self) -> dict[str, Any]:
        """Every value as plain data, by its dotted key."""
        return _flatten(self.model_dump(mode="json"))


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
        flat |= (
            _flatten(value, f"{prefix}{key}.") if value and isinstance(value, dict) else {prefix + key: value}
        )
    return flat
