"""Models that come with a package which may not be installed."""

from sim2real.core.extras import import_extra, require_pybullet
from sim2real.jointed.spec import JointedSpec


def check_installed(robot: JointedSpec) -> None:
    """Name the package that is missing, where a missing file would only puzzle."""
    model = robot.model
    if not model or model.exists():
        return
    if "pybullet_data" in model.parts:
        require_pybullet(f"the model {model.name}")
    if "upkie_description" in model.parts:
        import_extra("upkie_description", f"the model {model.name}", package="upkie")
