"""A camera that OpenCV can open."""

import threading
from collections.abc import Callable

import numpy as np

from sim2real.core.errors import InputError
from sim2real.jointed.scene.markers import opencv
from sim2real.jointed.settings import CameraSettings


class Webcam:
    """Hands on each image as it comes, on a thread of its own. One that fails falls silent."""

    def __init__(self, settings: CameraSettings, on_image: Callable[[np.ndarray], None]) -> None:
        cv2 = opencv()
        self._capture = cv2.VideoCapture(settings.device)
        if not self._capture.isOpened():
            raise InputError(f"real.camera.device: {settings.device} cannot be opened. Is it in use?")
        width, height = settings.resolution
        wishes = {
            # Raw images are too large for USB 2 at 30 Hz.
            cv2.CAP_PROP_FOURCC: cv2.VideoWriter.fourcc(*"MJPG"),
            cv2.CAP_PROP_FRAME_WIDTH: width,
            cv2.CAP_PROP_FRAME_HEIGHT: height,
            cv2.CAP_PROP_AUTOFOCUS: 0,  # which would change its focal length
        }
        for wish in wishes.items():
            self._capture.set(*wish)
        self._closing = threading.Event()
        self._reading = threading.Thread(target=self._read, args=(on_image,), daemon=True)
        self._reading.start()

    def close(self) -> None:
        self._closing.set()
        self._reading.join(timeout=1)

    def _read(self, on_image: Callable[[np.ndarray], None]) -> None:
        try:
            while not self._closing.is_set():
                has_image, image = self._capture.read()
                if not has_image:
                    return
                on_image(image)
        finally:
            self._capture.release()
