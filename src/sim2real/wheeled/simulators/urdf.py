"""The URDF of a base, written from its dimensions.

The body is the footprint's disc. Wheels are spheres, which touch the floor at one exact point and
so roll true at long time steps.
"""

import numpy as np

from sim2real.wheeled.drives.base import GRAVITY
from sim2real.wheeled.spec import RobotSpec

WHEEL_MASS_SHARE = 0.02

DRIVE_INERTIA = 1.0
"""The rotors' inertia through their gears, as a share of the robot's mass.

With featherweight wheels PyBullet's solver spends all grip sideways, and a skid steer cannot turn.
"""


def joint_names(spec: RobotSpec) -> tuple[list[str], list[str]]:
    """The wheels' joints in the order of the drive's wheels, and the left and right steering joints."""
    wheels = spec.kinematics.wheels
    return [wheel.name for wheel in wheels], [f"{wheel.name}_steering" for wheel in wheels if wheel.steered]


def wheel_inertia(spec: RobotSpec) -> float:
    return DRIVE_INERTIA * spec.mass * spec.wheel_radius**2 / len(spec.kinematics.wheels)


def _leverage(spec: RobotSpec) -> float:
    """The height at which acceleration tips a mass on the axles (m). The rotors' reaction adds to it."""
    return (1 + DRIVE_INERTIA) * spec.wheel_radius


def _needs_ballast(spec: RobotSpec) -> bool:
    """Whether hard driving would take too much weight off its wheels."""
    drive = spec.kinematics
    if drive.steered_wheels:
        return True
    speed, _, yaw_rate = drive.motion_scale
    cornering = speed * yaw_rate
    grip = spec.friction * GRAVITY
    push = min(grip, max(spec.max_acceleration, cornering))
    shift = _leverage(spec) * push / GRAVITY  # how far its weight moves over the floor
    ahead = max(wheel.x for wheel in drive.wheels)
    aside = spec.track / 2
    if drive.casters:  # the solver also leans on them in a fast turn, and it spins out
        return shift > 0.5 * min(max(drive.casters), aside) or cornering > 0.2 * grip
    if drive.wheels[0].rollers:  # it needs every wheel to hold its course
        return shift > 0.5 * min(ahead, aside)
    return shift > 0.9 * aside  # it drives on with an axle in the air, so long as it does not roll over


def prism(outline: np.ndarray, height: float) -> str:
    """Write an outline's prism as an OBJ file.

    PyBullet takes the convex hull of the corners that faces name.
    """
    corners = [f"v {x} {y} {z}" for x, y in outline.tolist() for z in (-height / 2, height / 2)]
    return "\n".join([*corners, *(f"f {n} {n + 1} {n + 2}" for n in range(1, len(corners) - 1)), ""])


def urdf(spec: RobotSpec, mesh: str = "") -> str:
    """Write a base's URDF. `mesh` names a file that is the body, in place of the disc."""
    radius = spec.wheel_radius
    wheel_mass = WHEEL_MASS_SHARE * spec.mass
    body_mass = spec.mass - wheel_mass * len(spec.kinematics.wheels)
    body_inertia = body_mass * (spec.track**2 + spec.wheelbase**2) / 5
    disc = f'<cylinder radius="{spec.footprint_radius}" length="{radius}"/>'
    body = _shape(f'<mesh filename="{mesh}"/>' if mesh else disc)
    # With its mass as far under the axles as its leverage, nothing tips it, and it hangs level by itself.
    depth = _leverage(spec) if _needs_ballast(spec) else 0.0
    caster_depth = (0.3 if depth else 0.495) * radius  # clear of the floor, to leave the weight on the wheels
    for x in spec.kinematics.casters:
        body += _shape(f'<sphere radius="{radius / 2}"/>', f"{x} 0 {-caster_depth}")
    parts = [_link("base_link", body_mass, body_inertia, body, height=-depth)]

    for wheel in spec.kinematics.wheels:
        parent = "base_link"
        place = f"{wheel.x} {wheel.y} 0"
        if wheel.steered:
            knuckle = f"{wheel.name}_steering"
            parts += [
                _link(knuckle, wheel_mass, wheel_inertia(spec)),
                _joint(knuckle, parent, place, "0 0 1"),
            ]
            parent = knuckle
            place = "0 0 0"
        tyre = _shape(f'<sphere radius="{radius}"/>')
        parts += [
            _link(wheel.name, wheel_mass, wheel_inertia(spec), tyre),
            _joint(wheel.name, parent, place, "0 1 0", wheel.heading),
        ]
    return '<robot name="base">\n' + "\n".join(parts) + "\n</robot>\n"


def _shape(geometry: str, place: str = "0 0 0") -> str:
    return f'<collision><origin xyz="{place}"/><geometry>{geometry}</geometry></collision>'


def _link(name: str, mass: float, inertia: float, shapes: str = "", height: float = 0.0) -> str:
    moments = f'ixx="{inertia}" iyy="{inertia}" izz="{inertia}" ixy="0" ixz="0" iyz="0"'
    return (
        f'<link name="{name}">'
        f'<inertial><origin xyz="0 0 {height}"/><mass value="{mass}"/>'
        f"<inertia {moments}/></inertial>{shapes}</link>"
    )


def _joint(child: str, parent: str, place: str, axis: str, yaw: float = 0.0) -> str:
    return (
        f'<joint name="{child}" type="continuous"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{place}" rpy="0 0 {yaw}"/><axis xyz="{axis}"/></joint>'
    )
