<launch>
  <!-- Drive the robot with test signals, and log it. -->
  <arg name="config" doc="A YAML file or a preset"/>
  <arg name="out" doc="The log folder to append to"/>
  <arg name="seconds" default="300" doc="How long to drive"/>
  <arg name="autostart" default="false" doc="Move without waiting for safety_guard/enable"/>
  <arg name="policy" default="" doc="Drive with this training's policy; empty, with test signals"/>
  <arg name="grounding" default="" doc="Aim a jointed robot's test signals where this is unsure"/>
  <arg name="force" default="false" doc="Run a policy that would be refused"/>
  <arg name="set" default="" doc="Config overrides, as space-separated key=value"/>
  <env name="SIM2REAL_LAUNCH_FILE" value="$(dirname)/record.launch"/>

  <node pkg="sim2real" type="safety_guard" name="safety_guard" output="screen" required="true" clear_params="true">
    <param name="config" type="str" value="$(arg config)"/>
    <param name="autostart" type="bool" value="$(arg autostart)"/>
    <param name="policy" type="str" value="$(arg policy)"/>
    <param name="force" type="bool" value="$(arg force)"/>
    <param name="set" type="str" value="$(arg set)"/>
  </node>

  <node pkg="sim2real" type="recorder" name="recorder" output="screen" required="true" clear_params="true">
    <param name="config" type="str" value="$(arg config)"/>
    <param name="grounding" type="str" value="$(arg grounding)"/>
    <param name="out" type="str" value="$(arg out)"/>
    <param name="seconds" type="double" value="$(arg seconds)"/>
    <param name="policy" type="str" value="$(arg policy)"/>
    <param name="force" type="bool" value="$(arg force)"/>
    <param name="set" type="str" value="$(arg set)"/>
  </node>
</launch>
