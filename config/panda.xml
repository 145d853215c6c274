<!-- A Franka Panda with its hand, as capsules and boxes. Its joints' places, limits and names are those that
     Franka publishes, and its masses are rounded from those of Gaz and others (2019). -->
<mujoco model="panda">
  <compiler angle="radian"/>
  <option timestep="0.005" integrator="implicitfast"/>
  <default>
    <joint range="-2.8973 2.8973" armature="0.1" damping="1"/>
    <position inheritrange="1"/>
    <geom type="capsule" rgba="0.92 0.92 0.92 1"/>
    <default class="big">
      <position kp="4000" kv="300" forcerange="-87 87"/>
    </default>
    <default class="small">
      <position kp="1500" kv="100" forcerange="-12 12"/>
    </default>
    <default class="finger">
      <joint type="slide" axis="0 1 0" range="0 0.04"/>
      <geom type="box" size="0.009 0.006 0.027" pos="0 0.006 0.027" mass="0.015" rgba="0.25 0.25 0.28 1"/>
    </default>
  </default>
  <worldbody>
    <body name="link0">
      <geom type="box" size="0.11 0.09 0.07" pos="-0.04 0 0.07" mass="0.6"/>
      <body name="link1" pos="0 0 0.333">
        <joint name="joint1"/>
        <geom size="0.055" fromto="0 0 -0.13 0 0 0" mass="5"/>
        <body name="link2" euler="-1.570796 0 0">
          <joint name="joint2" range="-1.7628 1.7628"/>
          <geom size="0.055" fromto="0 0 0 0 -0.13 0" mass="0.65"/>
          <body name="link3" pos="0 -0.316 0" euler="1.570796 0 0">
            <joint name="joint3"/>
            <geom size="0.052" fromto="0 0 -0.11 0.07 0 -0.01" mass="3.2"/>
            <body name="link4" pos="0.0825 0 0" euler="1.570796 0 0">
              <joint name="joint4" range="-3.0718 -0.0698"/>
              <geom size="0.052" fromto="-0.01 0.02 0 -0.0825 0.14 0" mass="3.6"/>
              <body name="link5" pos="-0.0825 0.384 0" euler="-1.570796 0 0">
                <joint name="joint5"/>
                <geom size="0.045" fromto="0 0 -0.2 0 0.03 0" mass="1.2"/>
                <body name="link6" euler="1.570796 0 0">
                  <joint name="joint6" range="-0.0175 3.7525"/>
                  <geom size="0.045" fromto="0.01 0 0 0.088 0 0" mass="1.7"/>
                  <body name="link7" pos="0.088 0 0" euler="1.570796 0 0">
                    <joint name="joint7"/>
                    <geom type="cylinder" size="0.043" fromto="0 0 0.04 0 0 0.107" mass="0.74"/>
                    <body name="hand" pos="0 0 0.107" euler="0 0 -0.785398">
                      <geom type="box" size="0.03 0.1 0.03" pos="0 0 0.033" mass="0.73"/>
                      <body name="left_finger" pos="0 0 0.0584" childclass="finger">
                        <joint name="finger_joint1"/>
                        <geom/>
                      </body>
                      <body name="right_finger" pos="0 0 0.0584" euler="0 0 3.141593" childclass="finger">
                        <joint name="finger_joint2"/>
                        <geom/>
                      </body>
                    </body>
                  </body>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <equality>
    <joint joint1="finger_joint2" joint2="finger_joint1" solimp="0.95 0.99 0.001" solref="0.01 1"/>
  </equality>
  <actuator>
    <position class="big" joint="joint1"/>
    <position class="big" joint="joint2"/>
    <position class="big" joint="joint3"/>
    <position class="big" joint="joint4"/>
    <position class="small" joint="joint5"/>
    <position class="small" joint="joint6"/>
    <position class="small" joint="joint7"/>
    <position joint="finger_joint1" kp="400" kv="30" forcerange="-70 70"/>
  </actuator>
</mujoco>
