<launch>
  <!-- Run a trained policy on the robot. -->
  <arg name="run" doc="A folder that train or run wrote"/>
  <arg name="autostart" default="false" doc="Move without waiting for safety_guard/enable"/>
  <arg name="force" default="false" doc="Run a policy that would be refused"/>
  <arg name="episodes" default="" doc="How many to play; empty, until one succeeds or the guard stops"/>
  <arg name="repeat" default="false" doc="After those, wait for safety_guard/enable and play again"/>
  <arg name="correct_with" default="" doc="A grounding, to correct an ungrounded policy"/>
  <arg name="config" default="" doc="The config, if run is an ONNX file"/>
  <arg name="grounding" default="" doc="The grounding, if run is an ONNX file"/>
  <arg name="set" default="" doc="Config overrides, as space-separated key=value"/>
  <env name="SIM2REAL_LAUNCH_FILE" value="$(dirname)/deploy.launch"/>

  <node pkg="sim2real" type="safety_guard" name="safety_guard" output="screen" required="true" clear_params="true">
    <param name="run" type="str" value="$(arg run)"/>
    <param name="autostart" type="bool" value="$(arg autostart)"/>
    <param name="force" type="bool" value="$(arg force)"/>
    <param name="correct_with" type="str" value="$(arg correct_with)"/>
    <param name="config" type="str" value="$(arg config)"/>
    <param name="grounding" type="str" value="$(arg grounding)"/>
    <param name="set" type="str" value="$(arg set)"/>
  </node>

  <node pkg="sim2real" type="policy_runner" name="policy_runner" output="screen" required="true" clear_params="true">
    <param name="episodes" type="str" value="$(arg episodes)"/>
    <param name="repeat" type="bool" value="$(arg repeat)"/>
    <param name="run" type="str" value="$(arg run)"/>
    <param name="force" type="bool" value="$(arg force)"/>
    <param name="correct_with" type="str" value="$(arg correct_with)"/>
    <param name="config" type="str" value="$(arg config)"/>
    <param name="grounding" type="str" value="$(arg grounding)"/>
    <param name="set" type="str" value="$(arg set)"/>
  </node>
</launch>
