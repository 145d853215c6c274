<launch>
  <!-- Drive the robot with test signals, and log it. -->
  <arg name="config" doc="A YAML file or a preset"/>
  <arg name="out" doc="The log folder to append to"/>
  <arg name="seconds" default="300" doc="How long to drive"/>
  <arg name="autostart" default="false" doc="Move without waiting for safety_guard/enable"/>
  <arg name="set" default="" doc="Config overrides, as space-separated key=value"/>

  <node pkg="sim2real" type="safety_guard" name="safety_guard" output="screen" required="true" clear_params="true">
    <param name="config" type="str" value="$(arg config)"/>
    <param name="autostart" type="bool" value="$(arg autostart)"/>
    <param name="set" type="str" value="$(arg set)"/>
  </node>

  <node pkg="sim2real" type="recorder" name="recorder" output="screen" required="true" clear_params="true">
    <param name="config" type="str" value="$(arg config)"/>
    <param name="out" type="str" value="$(arg out)"/>
    <param name="seconds" type="double" value="$(arg seconds)"/>
    <param name="set" type="str" value="$(arg set)"/>
  </node>
</launch>
