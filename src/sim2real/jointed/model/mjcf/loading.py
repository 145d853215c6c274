"""Read an MJCF as it is written, or without those of its assets that are lost."""

from pathlib import Path
from typing import Any

import mujoco

from sim2real.core.errors import InputError
from sim2real.jointed.model.mjcf.sizes import check_size
from sim2real.jointed.model.notices import tell


def read_mjcf(path: Path) -> tuple[Any, Any]:
    """The file's `MjSpec`, and its compiled `MjModel`. A joint with no name is named `joint_N`."""
    check_size(path)
    try:
        spec = _parsed(path)
        for number, joint in enumerate(spec.joints):
            if not joint.name and joint.type != mujoco.mjtJoint.mjJNT_FREE:
                joint.name = f"joint_{number}"
        try:
            return spec, spec.compile()
        except ValueError:
            _drop_lost_meshes(spec, path)
            _drop_lost_textures(spec, path)
            return spec, spec.compile()
    except ValueError as error:
        raise InputError(f"{path} is not an MJCF that MuJoCo can load: {error}") from error


def _parsed(path: Path) -> Any:
    """MuJoCo knows an MJCF only by the suffix `.xml`, so any other file is shown to it under such a name."""
    if path.suffix == ".xml":
        return mujoco.MjSpec.from_file(str(path))
    alias = f"{path}.xml"
    return mujoco.MjSpec.from_file(alias, include={alias: path.read_bytes()})


def _drop_lost_meshes(spec: Any, path: Path) -> None:
    """Delete each mesh whose file is missing, with its geoms. A body's mass must not come from one."""
    lost = [mesh for mesh in spec.meshes if _is_lost(mesh.file, path.parent / mesh.compiler.meshdir)]
    names = {mesh.name or Path(mesh.file).stem for mesh in lost}
    geoms = [geom for geom in spec.geoms if geom.meshname in names]
    for geom in geoms:
        has_mass = geom.mass != 0 and geom.density
        if has_mass and not geom.parent.explicitinertial and geom.parent.name != "world":
            raise ValueError(f"the mesh '{geom.meshname}' is missing, and gives its body's mass")
    geom_names = {geom.name for geom in geoms}
    pairs = [pair for pair in spec.pairs if {pair.geomname1, pair.geomname2} & geom_names]
    _tell_of(lost, path)
    for each in (*pairs, *geoms, *lost):
        spec.delete(each)


def _drop_lost_textures(spec: Any, path: Path) -> None:
    lost = [each for each in spec.textures if _is_lost(each.file, path.parent / each.compiler.texturedir)]
    names = {texture.name or Path(texture.file).stem for texture in lost}
    for material in spec.materials:
        material.textures = ["" if name in names else name for name in material.textures]
    _tell_of(lost, path)
    for texture in lost:
        spec.delete(texture)


def _is_lost(file: str, folder: Path) -> bool:
    return bool(file) and not (folder / file).is_file()


def _tell_of(lost: list[Any], path: Path) -> None:
    if lost:
        tell(f"{path} is read without {len(lost)} of its assets that are missing, such as {lost[0].file}")
