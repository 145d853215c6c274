"""Whether a robot's readings confirm each other. One alone may be a glitch, or from another publisher."""

import math

import numpy as np

from sim2real.jointed.rig import JointRig

_READINGS = 4  # in a row and with no jump, before any is trusted
_SECONDS = 0.5  # which they must span
_JUMP = 0.1  # rad, beyond what the joint could have moved
_UNDRIVEN = 3.0  # rad/s, which a robot that is sent nothing may gain between two readings


class Agreement:
    def __init__(self, rig: JointRig, top_speeds: np.ndarray) -> None:
        self._rig = rig
        self._top_speeds = top_speeds
        self._last = np.full(len(top_speeds), math.nan)
        self._heard = np.full(len(top_speeds), -math.inf)
        self._stamps = np.zeros(len(top_speeds))
        self._speeds = np.zeros(len(top_speeds))
        self._since = math.inf
        self._count = 0
        self._jump = ""

    @property
    def has_jumped(self) -> bool:
        """Whether a reading has jumped, and the later ones have yet to confirm each other."""
        return bool(self._jump)

    @property
    def disagreement(self) -> str:
        """Why the newest readings cannot be trusted; or nothing."""
        if self._is_confirmed:
            return ""
        return self._jump or "the joint states have yet to confirm each other"

    def take(self, said: np.ndarray, is_news: np.ndarray, stamp: float, now: float, is_driven: bool) -> None:
        """The next positions, of the joints under `is_news`."""
        elapsed = np.maximum(now - self._heard, stamp - self._stamps).clip(1e-3, _SECONDS)
        gained = _UNDRIVEN * self._rig.radian
        if is_driven:
            gained = np.maximum(self._top_speeds, gained)
        change = np.where(is_news, np.nan_to_num(abs(said - self._last)), 0)
        excess = change - _JUMP * self._rig.radian - (2 * self._speeds + gained) * elapsed
        if excess.max() > 0:
            joint = excess.argmax()
            self._jump = (
                f"the joint states disagree: {self._rig.tree.names[joint]} jumped from "
                f"{self._last[joint]:.2f} to {said[joint]:.2f}. Look for a second publisher, or a bad encoder"
            )
            self._since = now
            self._count = 0
            change = 0 * change
        self._speeds = np.where(is_news, change / np.maximum(elapsed, self._rig.period / 2), self._speeds)
        self._last = np.where(is_news, said, self._last)
        self._heard = np.where(is_news, now, self._heard)
        self._stamps = np.where(is_news, stamp, self._stamps)
        if np.isfinite(self._heard).all():
            self._since = min(self._since, now)
            self._count += 1
        if self._is_confirmed:
            self._jump = ""

    @property
    def _is_confirmed(self) -> bool:
        return self._count >= _READINGS and self._heard.min() - self._since >= _SECONDS
