"""A user's URDF, rewritten so that PyBullet takes it as ROS does."""

from pathlib import Path
from xml.etree import ElementTree

from sim2real.core.errors import InputError

# No mass at all would fix the link to the world.
_WEIGHTLESS = """<inertial><mass value="1e-6"/>
<inertia ixx="1e-9" iyy="1e-9" izz="1e-9" ixy="0" ixz="0" iyz="0"/></inertial>"""


def adapted(path: Path) -> str:
    """Text that loads from any folder."""
    try:
        robot = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise InputError(f"robot.urdf: {path} is not readable XML: {error}") from error
    for link in robot.findall("link"):
        if link.find("inertial") is None:  # a mere frame, to which PyBullet would give 1 kg and 1 kg m²
            link.append(ElementTree.fromstring(_WEIGHTLESS))
    for mesh in robot.iterfind("link//mesh"):
        name = mesh.get("filename", "").rpartition("://")[2]
        if not (found := [folder / name for folder in path.parents if (folder / name).is_file()]):
            raise InputError(f"robot.urdf: the mesh {name} is not in {path.parent}, or any folder above it")
        mesh.set("filename", str(found[0]))
    return ElementTree.tostring(robot, encoding="unicode")
