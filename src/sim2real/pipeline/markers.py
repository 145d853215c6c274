"""`markers`."""

from sim2real.config import Config
from sim2real.core.errors import InputError
from sim2real.core.files import as_path, write_atomically
from sim2real.core.ownership import claim_file, make_way
from sim2real.embodiments.catalogue import embodiment_of
from sim2real.pipeline.folders import StrPath


def markers(config: Config, out: StrPath) -> dict[str, str]:
    """Write the markers that a camera tracks, for the hand, the target and the task's objects, as a PDF."""
    path = as_path(out)
    if path.suffix.lower() != ".pdf":
        raise InputError(f"the markers go to a .pdf file, and not to {path}")
    claim_file(path, "markers.pdf")
    sheet = embodiment_of(config).pictures.marker_sheet()
    path.parent.mkdir(parents=True, exist_ok=True)
    make_way(path, sheet)
    write_atomically(path, sheet)
    return {"file": str(path)}
