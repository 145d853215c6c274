"""The `record` section."""

from pydantic import PositiveFloat

from sim2real.core.section import Section


class RecordSettings(Section):
    """How `record` drives."""

    seconds: PositiveFloat = 300.0
    """Length of the recording that `run` makes (s)."""
    area: PositiveFloat = 6.0
    """Side of the square, centred where the robot starts, that its centre stays in (m)."""
