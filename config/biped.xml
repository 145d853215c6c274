<!-- A biped of 0.4 m and 2 kg, on hobby servos. It is no particular robot. -->
<mujoco model="biped">
  <compiler angle="radian"/>
  <option timestep="0.005" integrator="implicitfast"/>
  <default>
    <joint axis="0 1 0" armature="0.028" damping="0.5" frictionloss="0.05"/>
    <position kp="15" forcerange="-3 3" inheritrange="1"/>
    <geom contype="0" conaffinity="0" rgba="0.85 0.85 0.8 1"/>
    <default class="servo">
      <geom type="box" mass="0.06" rgba="0.2 0.2 0.25 1"/>
    </default>
    <default class="bone">
      <geom type="capsule" fromto="0 0 0 0 0 -0.09" size="0.013" mass="0.09"/>
    </default>
    <default class="sole">
      <geom type="box" size="0.05 0.022 0.005" pos="0.005 0 -0.022" mass="0.03" contype="1" rgba="0.9 0.5 0.1 1"/>
    </default>
  </default>
  <worldbody>
    <body name="trunk" pos="0 0 0.216">
      <freejoint/>
      <site name="imu"/>
      <geom type="box" size="0.045 0.07 0.05" pos="0 0 0.05" mass="1.05" contype="1"/>
      <body name="left_hip" pos="0 0.055 0">
        <joint name="left_hip_yaw" axis="0 0 1" range="-0.6 0.6"/>
        <geom class="servo" size="0.018 0.013 0.012" pos="0 0 -0.012"/>
        <body name="left_pelvis" pos="0 0 -0.04">
          <joint name="left_hip_roll" axis="1 0 0" range="-0.5 0.5"/>
          <geom class="servo" size="0.018 0.013 0.012"/>
          <body name="left_thigh">
            <joint name="left_hip_pitch" range="-1.6 0.6"/>
            <geom class="bone"/>
            <body name="left_shin" pos="0 0 -0.09">
              <joint name="left_knee" range="-0.1 2.3"/>
              <geom class="bone"/>
              <body name="left_foot" pos="0 0 -0.09">
                <joint name="left_ankle" range="-1.5 0.6"/>
                <geom class="servo" size="0.018 0.013 0.012"/>
                <geom class="sole"/>
              </body>
            </body>
          </body>
        </body>
      </body>
      <body name="right_hip" pos="0 -0.055 0">
        <joint name="right_hip_yaw" axis="0 0 1" range="-0.6 0.6"/>
        <geom class="servo" size="0.018 0.013 0.012" pos="0 0 -0.012"/>
        <body name="right_pelvis" pos="0 0 -0.04">
          <joint name="right_hip_roll" axis="1 0 0" range="-0.5 0.5"/>
          <geom class="servo" size="0.018 0.013 0.012"/>
          <body name="right_thigh">
            <joint name="right_hip_pitch" range="-1.6 0.6"/>
            <geom class="bone"/>
            <body name="right_shin" pos="0 0 -0.09">
              <joint name="right_knee" range="-0.1 2.3"/>
              <geom class="bone"/>
              <body name="right_foot" pos="0 0 -0.09">
                <joint name="right_ankle" range="-1.5 0.6"/>
                <geom class="servo" size="0.018 0.013 0.012"/>
                <geom class="sole"/>
              </body>
            </body>
          </body>
        </body>
      </body>
      <body name="head" pos="0 0 0.11">
        <joint name="neck" axis="0 0 1" range="-1.5 1.5"/>
        <geom type="sphere" size="0.04" pos="0 0 0.035" mass="0.2" contype="1"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position name="left_hip_yaw" joint="left_hip_yaw"/>
    <position name="left_hip_roll" joint="left_hip_roll"/>
    <position name="left_hip_pitch" joint="left_hip_pitch"/>
    <position name="left_knee" joint="left_knee"/>
    <position name="left_ankle" joint="left_ankle"/>
    <position name="right_hip_yaw" joint="right_hip_yaw"/>
    <position name="right_hip_roll" joint="right_hip_roll"/>
    <position name="right_hip_pitch" joint="right_hip_pitch"/>
    <position name="right_knee" joint="right_knee"/>
    <position name="right_ankle" joint="right_ankle"/>
    <position name="neck" joint="neck"/>
  </actuator>
  <keyframe>
    <key name="stand" qpos="0 0 0.216 1 0 0 0  0 0 -0.6 1.2 -0.6  0 0 -0.6 1.2 -0.6  0"/>
  </keyframe>
</mujoco>
