"""The actuator model, as our own simulators run it: fused, and with a state that checkpoints keep."""

from collections.abc import Sequence

import numpy as np

from sim2real.core.arrays import Array
from sim2real.core.fusion import Fused
from sim2real.core.state import Stateful
from sim2real.jointed import actuator_model
from sim2real.jointed.parameters import Values


class CommandPath(actuator_model.CommandPath, Stateful):
    saved = ("history", "newest", "ramped", "smoothed", "played")


class Actuators:
    def __init__(self, values: Values, controls: Sequence[str]) -> None:
        servos = actuator_model.Servos(values, controls)
        self._law = Fused(servos.law)
        self._table = servos.table
        self._table.flags.writeable = False

    def efforts(self, target: Array, position: Array, speed: Array) -> tuple[Array, Array]:
        """The (batch, joint) torque at each joint, and its dry friction."""
        return self._law(self._table, *map(np.float32, (target, position, speed)))
