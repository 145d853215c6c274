<?xml version="1.0"?>
<!-- The double pendulum of DFKI's Underactuated Lab, design A.0, from the figures that they publish
     (BSD-3-Clause). As in their model, each link's inertia is far more than the physical one's. -->
<robot name="double_pendulum">
  <link name="base"/>
  <joint name="Joint1" type="continuous">
    <parent link="base"/>
    <child link="upper"/>
    <origin xyz="0.034 0 0"/>
    <axis xyz="1 0 0"/>
    <limit effort="6" velocity="30"/>
    <dynamics damping="0.081" friction="0.093"/>
  </joint>
  <link name="upper">
    <inertial>
      <origin xyz="0 0 -0.274"/>
      <mass value="0.608"/>
      <inertia ixx="0.0547" iyy="0.0547" izz="0.0547" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin xyz="0 0 -0.15"/>
      <geometry><box size="0.01 0.04 0.3"/></geometry>
    </collision>
  </link>
  <joint name="Joint2" type="continuous">
    <parent link="upper"/>
    <child link="lower"/>
    <origin xyz="0.052 0 -0.3"/>
    <axis xyz="1 0 0"/>
    <limit effort="6" velocity="30"/>
    <dynamics damping="0" friction="0.187"/>
  </joint>
  <link name="lower">
    <inertial>
      <origin xyz="0 0 -0.166"/>
      <mass value="0.631"/>
      <inertia ixx="0.0252" iyy="0.0252" izz="0.0252" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision>
      <origin xyz="0 0 -0.1"/>
      <geometry><box size="0.01 0.04 0.2"/></geometry>
    </collision>
  </link>
  <joint name="tip" type="fixed">
    <parent link="lower"/>
    <child link="tip"/>
    <origin xyz="0 0 -0.2"/>
  </joint>
  <link name="tip"/>
</robot>
