"""The stand-in's MuJoCo model. It shares the simulator's dimensions, and none of its equations."""

from sim2real.wheeled.rig import Rig
from sim2real.wheeled.settings import StandinSettings

TIME_STEP = 0.005
SCENERY_GROUP = 3
_ROLLER_FRICTION = 0.01
_MOST_POSTS = 24
_MOST_WALLS = 48


def solids_of(rig: Rig) -> tuple[int, int]:
    """How many of the rig's posts and walls the model has."""
    return min(rig.obstacles, _MOST_POSTS), min(rig.walls, _MOST_WALLS)


def mjcf(rig: Rig, settings: StandinSettings) -> str:
    spec = rig.spec
    wheels = rig.drive.wheels
    radius = spec.wheel_radius
    reach = spec.footprint_radius
    wheel_mass = 0.03 * spec.mass
    inertia = spec.mass * radius**2 / len(wheels)  # the share of the robot that a wheel drives
    max_torque = 20 * inertia / radius  # for 20 m/s², so that the floor gives way first
    soft = f'solimp="0.1 0.9 {0.2 * radius}"'  # a rigid tyre hops when it skids

    limbs = ""
    motors = ""
    servos = ""
    rollers = ""
    for wheel in wheels:
        hinges = f'<joint name="{wheel.name}" axis="0 1 0" armature="{0.2 * inertia}"/>'
        motors += _servo(wheel.name, settings.lag, 0, 100 * inertia, max_torque)
        play = settings.backlash / 2
        if play:
            limit = f'range="{-play} {play}" solreflimit="0.01 1" solimplimit="0.99 0.999 0.001"'
            hinges += f'<joint axis="0 1 0" armature="{0.02 * inertia}" {limit}/>'
        if wheel.steered:
            hinges = f'<joint name="{wheel.name}_pivot" axis="0 0 1" armature="{inertia}"/>{hinges}'
            servos += _servo(f"{wheel.name}_pivot", settings.steering_lag, 1e4 * inertia, 200 * inertia, 1e3)
        shape = f'size="{radius}"'
        if wheel.rollers:  # a capsule lines its contacts up with its axle, along which they can then slide
            shape = (
                f'type="capsule" size="{radius} {radius / 100}" zaxis="0 1 0" contype="0" name="{wheel.name}"'
            )
            grip = f'friction="{_ROLLER_FRICTION} {settings.friction}" {soft}'
            rollers += f'<pair geom1="floor" geom2="{wheel.name}" {grip}/>'
        limbs += (
            f'<body pos="{wheel.x} {wheel.y} 0" euler="0 0 {wheel.heading}">{hinges}'
            f'<geom class="tyre" {shape} mass="{wheel_mass}"/></body>'
        )
    for x in rig.drive.casters:
        limbs += f'<geom class="tyre" condim="1" size="{radius / 2}" pos="{x} 0 {-0.42 * radius}" mass="0"/>'
    # Scenery is placed and sized at each reset.
    posts, walls = solids_of(rig)
    scenery = [_scenery("capsule", "1 1")] * posts + [_scenery("box", "1 0.005 1")] * walls
    hull = f'type="cylinder" size="{reach} {radius / 2}"'
    meshes = ""
    outline = rig.outline
    if outline is not None:
        corners = " ".join(f"{x} {y} {z}" for x, y in outline.tolist() for z in (-radius / 2, radius / 2))
        hull = 'type="mesh" mesh="outline"'
        meshes = f'<mesh name="outline" vertex="{corners}"/>'
    payload = f'pos="{spec.wheelbase / 4} {spec.track / 4} 0" mass="{settings.payload}"'

    body_mass = spec.mass - wheel_mass * len(wheels)
    spin = body_mass * (spec.track**2 + spec.wheelbase**2) / 6
    return f"""
<mujoco>
  <compiler angle="radian"/>
  <option timestep="{TIME_STEP}" integrator="implicitfast" cone="elliptic">
    <flag midphase="disable"/>  <!-- its bounding boxes would not follow the scenery's sizes -->
  </option>
  <default>
    <default class="tyre">
      <geom contype="1" conaffinity="0" priority="1" friction="{settings.friction}" {soft}/>
    </default>
  </default>
  <asset>{meshes}</asset>
  <worldbody>
    <geom name="floor" type="plane" size="0 0 1" contype="0" conaffinity="1"/>
    <body>
      <freejoint/>
      <inertial pos="0 0 0" mass="{body_mass}" diaginertia="{0.6 * spin} {0.6 * spin} {spin}"/>
      <body><geom size="{radius}" {payload} contype="0" conaffinity="0"/></body>
      <geom {hull} contype="0" conaffinity="2" condim="1"/>
      {limbs}
    </body>
    {"".join(scenery)}
  </worldbody>
  <contact>{rollers}</contact>
  <actuator>{motors}{servos}</actuator>
</mujoco>"""


def _scenery(shape: str, size: str) -> str:
    touch = f'group="{SCENERY_GROUP}" contype="2" conaffinity="0" condim="1"'
    return f'<body mocap="true"><geom type="{shape}" size="{size}" {touch}/></body>'


def _servo(joint: str, lag: float, stiffness: float, damping: float, max_torque: float) -> str:
    """A position servo, or with no stiffness a speed servo, whose set point lags by `lag` seconds."""
    return (
        f'<general joint="{joint}" dyntype="filterexact" dynprm="{max(lag, 1e-3)}" '
        f'gainprm="{stiffness or damping}" biastype="affine" biasprm="0 {-stiffness} {-damping}" '
        f'forcerange="{-max_torque} {max_torque}"/>'
    )
