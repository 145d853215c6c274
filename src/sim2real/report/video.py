"""Films of episodes."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

from PIL import Image

from sim2real.core.ownership import make_way

SUFFIXES = (".mp4", ".gif", ".webp")


def save(frames: Iterable[Image.Image], period: float, path: Path) -> None:
    """Write `frames`, `period` seconds apart, in the format that the path's suffix names."""
    make_way(path)
    if path.suffix.lower() == ".mp4":
        return _save_mp4(frames, period, path)
    first, *rest = frames
    first.save(path, save_all=True, append_images=rest, duration=1000 * period, loop=0)


def _save_mp4(frames: Iterable[Image.Image], period: float, path: Path) -> None:
    import av

    with path.open("wb") as file, av.open(file, "w", format="mp4") as film:
        stream = film.add_stream("h264", rate=1 / Fraction(period).limit_denominator(1000))
        for number, frame in enumerate(frames):
            if not number:
                stream.width, stream.height = (side - side % 2 for side in frame.size)  # as H.264 needs
            film.mux(stream.encode(av.VideoFrame.from_image(frame)))
        film.mux(stream.encode(None))
