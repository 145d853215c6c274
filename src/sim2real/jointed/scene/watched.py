"""A live arm's target and objects, as a camera finds them by their markers."""

import math
from collections.abc import Callable

import numpy as np

from sim2real.core.topics import Topic
from sim2real.core.transport import Transport
from sim2real.jointed.rig import JointRig
from sim2real.jointed.scene import markers
from sim2real.jointed.scene.camera import Camera, located
from sim2real.jointed.scene.live import Scene, name_of
from sim2real.jointed.scene.poses import TARGET
from sim2real.jointed.scene.webcam import Webcam
from sim2real.jointed.settings import CameraSettings, GuardSettings, Topics
from sim2real.safety.link import Findings

IMAGE = Topic("image", ())
"""Only a driver has it."""

_MOVED = 0.015  # metres, by which the camera misplaces the hand
_SURELY = 10  # images in a row


class WatchedScene(Scene):
    """A scene with a camera. Until it is given that `camera`'s calibration, it only logs the markers."""

    camera: Camera | None = None

    def __init__(
        self,
        rig: JointRig,
        topics: Topics,
        guard: GuardSettings,
        transport: Transport,
        on_row: Callable[[str, np.ndarray], None],
        settings: CameraSettings,
        pose_at_rest: Callable[[], np.ndarray | None],
    ) -> None:
        """`pose_at_rest` gives the joints' positions, unless the arm is moving."""
        super().__init__(rig, topics, guard, transport, on_row)
        markers.on_objects(self._rig.objects)  # which refuses what it cannot track
        self._pose_at_rest = pose_at_rest
        self._misplaced = 0
        self.found: set[int] = set()
        """The markers that it has ever seen."""
        self._webcam = None if settings.device == "driver" else Webcam(settings, self._take_image)
        if not self._webcam:
            self._transport.subscribe(IMAGE, self._take_image)

    def lost(self, of_objects: bool = True, of_target: bool = False) -> str:
        if self._misplaced >= _SURELY:
            return (
                "the camera does not see the hand where it is, so it or that marker has been moved. Record "
                "and ground again, and give that grounding as real.camera.calibration"
            )
        return super().lost(of_objects, of_target)

    def findings(self) -> Findings:
        wanted = {"the hand": {markers.ON_THE_HAND}}
        wanted |= {
            name_of(number): set(each) for number, each in enumerate(markers.on_objects(self._rig.objects))
        }
        unseen = [name for name, numbers in wanted.items() if not numbers & self.found]
        warnings = [f"The camera has found no marker on {name}." for name in unseen]
        return Findings([], warnings, [f"The camera has found the markers {sorted(self.found)}"])

    def close(self) -> None:
        if self._webcam:
            self._webcam.close()

    def _hint(self, number: int) -> str:
        return "the camera finds no marker of it" if self.camera else "no grounding has calibrated the camera"

    def _take_image(self, image: np.ndarray) -> None:
        now = self._transport.now()
        found = markers.find(image)
        self.found |= found.keys()
        for number, corners in found.items():
            self._on_row("markers", np.hstack([now, number, corners.ravel()]))
        if not self.camera:
            return
        for number, pose in located(self.camera, found, self._rig).items():
            self._take(number, pose)
            if number == TARGET and self._rig.objects:  # which will come to cover its marker
                self._timeouts[TARGET] = math.inf
        positions = self._pose_at_rest()
        if markers.ON_THE_HAND in found and positions is not None:
            motions = self._rig.tree.motions(positions[None])[:, self._rig.tool.body]
            (miss,) = self.camera.miss(motions, found[markers.ON_THE_HAND])
            self._misplaced = self._misplaced + 1 if miss > _MOVED + 3 * self.camera.error else 0
