<!-- The SO-101 as boxes, with a gripper that opens. Dimensions and masses are those that TheRobotStudio publish
     (SO-ARM100, Apache-2.0), with the same joint names, signs and zeros. -->
<mujoco model="so101">
  <compiler angle="radian"/>
  <option timestep="0.005" integrator="implicitfast"/>
  <default>
    <joint axis="0 1 0" armature="0.028" damping="0.6" frictionloss="0.05"/>
    <position kp="16" forcerange="-2.9 2.9" inheritrange="1"/>
    <geom type="box" rgba="0.95 0.8 0.2 1"/>
  </default>
  <worldbody>
    <body name="base">
      <geom size="0.045 0.05 0.03" pos="0.02 0 0.03" mass="0.147"/>
      <body name="shoulder" pos="0.039 0 0.062">
        <joint name="shoulder_pan" axis="0 0 -1" range="-1.92 1.92"/>
        <geom size="0.03 0.025 0.03" pos="0.015 0 0.035" mass="0.1" contype="0" conaffinity="0"/>
        <body name="upper_arm" pos="0.03 0 0.055">
          <joint name="shoulder_lift" range="-1.745 1.745"/>
          <geom size="0.0125 0.0275 0.0625" pos="0.012 0 0.058" euler="0 0.2 0" mass="0.103"/>
          <body name="forearm" pos="0.028 0 0.112">
            <joint name="elbow_flex" range="-1.69 1.69"/>
            <geom size="0.0725 0.025 0.0125" pos="0.068 0 0.003" mass="0.104"/>
            <body name="wrist" pos="0.135 0 0.005">
              <joint name="wrist_flex" range="-1.658 1.658"/>
              <geom size="0.03 0.0225 0.015" pos="0.03 0 0" mass="0.079"/>
              <body name="gripper" pos="0.061 0 0">
                <joint name="wrist_roll" axis="-1 0 0" range="-2.744 2.841"/>
                <geom size="0.018 0.02 0.025" pos="0.02 0 0" mass="0.07"/>
                <geom size="0.034 0.008 0.005" pos="0.07 0 -0.013" mass="0.017"/>
                <body name="jaw" pos="0.023 0 0.02">
                  <joint name="gripper" axis="0 -1 0" range="-0.175 1.745"/>
                  <geom size="0.025 0.008 0.004" pos="0.056 0 -0.008" euler="0 0.06 0" mass="0.012"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position joint="shoulder_pan"/>
    <position joint="shoulder_lift"/>
    <position joint="elbow_flex"/>
    <position joint="wrist_flex"/>
    <position joint="wrist_roll"/>
    <position joint="gripper" forcerange="-1.4 1.4"/>
  </actuator>
</mujoco>
