"""Small MJCF models, and the same commands played through plain MuJoCo and through our simulator."""

from contextlib import closing

import mujoco
import numpy as np

import sim2real
from sim2real.jointed.parameters import nominal, stacked
from sim2real.jointed.rig import JointRig
from sim2real.jointed.settings import SimSettings
from sim2real.jointed.simulator import JointSimulator

PERIOD = 0.02

FOUR_BAR = """<mujoco><option integrator="implicitfast"/>
<default><joint axis="0 1 0" damping="0.02"/><geom type="capsule" size="0.01" contype="0"/></default>
<worldbody><body name="frame" pos="0 0 1">
  <body name="crank"><joint name="crank" range="-70 70"/><geom fromto="0 0 0 0 0 -0.2"/>
    <body name="platform" pos="0 0 -0.2"><joint name="coupler"/><geom fromto="0 0 0 0.1 0 0" mass="1"/></body>
  </body>
  <body name="rocker" pos="0.1 0 0"><joint name="rocker"/><geom fromto="0 0 0 0 0 -0.2"/></body>
</body></worldbody>
<equality><connect body1="rocker" body2="platform" anchor="0 0 -0.2" solref="0.005 1"/></equality>
<actuator><position joint="crank" kp="10" kv="0.5"/></actuator></mujoco>"""

GRIPPER = """<mujoco><option integrator="implicitfast"/>
<default><joint type="slide" range="0 0.04" damping="1" armature="0.1"/>
<geom size="0.01" contype="0"/></default>
<worldbody><body name="palm" pos="0 0 1">
  <body><joint name="left" axis="0 1 0"/><geom/></body><body><joint name="right" axis="0 -1 0"/><geom/></body>
</body></worldbody>
<tendon><fixed name="split"><joint joint="left" coef="0.5"/><joint joint="right" coef="0.5"/></fixed></tendon>
<equality><joint joint1="left" joint2="right" solref="0.005 1"/></equality>
<actuator><general name="grip" tendon="split" ctrlrange="0 255" gainprm="0.01568627451" biastype="affine"
  biasprm="0 -100 -10"/></actuator></mujoco>"""

_WEIGHT = '<geom size="0.02" pos="0.1 0 0" mass="0.3" contype="0" conaffinity="0"/>'


def arm(option="", scene="", lower="", elbow="", tip="", servo=None, more=""):
    """Two level links, in degrees. Each argument adds attributes or elements to one part of the file."""
    servo = '<position name="forearm" joint="elbow" kp="8" kv="0.3"/>' if servo is None else servo
    return f"""<mujoco model="arm"><option integrator="implicitfast" {option}/>
<worldbody>{scene}<site name="mast" pos="0 0 1.3"/>
<body name="upper" pos="0 0 1"><joint name="shoulder" axis="0 1 0" damping="0.3" armature="0.02"/>
  <geom type="capsule" fromto="0 0 0 0.3 0 0" size="0.02" mass="1"/>
  <body name="lower" pos="0.3 0 0" {lower}>
    <joint name="elbow" axis="0 1 0" damping="0.1" armature="0.01" {elbow}/>
    <geom name="forearm" type="capsule" fromto="0 0 0 0.2 0 0" size="0.02" mass="0.5"/>
    <site name="hand" pos="0.2 0 0"/>{tip.format(weight=_WEIGHT)}
</body></body></worldbody>
<actuator><position name="upper arm" joint="shoulder" kp="30" kv="2"/>{servo}</actuator>{more}</mujoco>"""


def config_of(folder, text, keys=None):
    (folder / "robot.xml").write_text(text)
    (folder / "robot.yaml").write_text("robot: {kind: jointed, model: robot.xml}\nreal: {backend: standin}")
    return sim2real.load_config(folder / "robot.yaml", keys)


def rig_of(folder, text, keys=None):
    return JointRig(config_of(folder, text, keys).robot, PERIOD)


def waves(joints):
    """(step, joint) commands, for three seconds."""
    return 0.5 * np.sin(np.outer(PERIOD * np.arange(150), [3, 5][:joints]))


def theirs(text, joints, controls):
    """The positions of those joints after each row of controls, which are for the first actuators."""
    model = mujoco.MjModel.from_xml_string(text)
    data = mujoco.MjData(model)
    positions = []
    for control in controls:
        data.ctrl[: len(control)] = control
        mujoco.mj_step(model, data, round(PERIOD / model.opt.timestep))
        positions.append([data.joint(name).qpos[0] for name in joints])
    return np.array(positions)


def ours(rig, commands, values=None):
    """The positions after each command, ungrounded unless there are `values`."""
    batch = stacked([values or nominal(rig)], np.zeros(1, int))
    with closing(JointSimulator(rig, batch, SimSettings())) as robot:
        robot.start()
        return np.array([robot.step(command[None]).positions[0] for command in commands])
