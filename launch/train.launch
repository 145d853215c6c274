<launch>
  <!-- Train a policy. Launched again, it resumes. -->
  <arg name="config" doc="A YAML file or a preset"/>
  <arg name="out" doc="The training folder"/>
  <arg name="grounding" default="" doc="A folder that ground wrote; empty trains ungrounded"/>
  <arg name="start_from" default="" doc="A training to begin from"/>
  <arg name="seeds" default="" doc="Train with this many seeds, and report on all"/>
  <arg name="set" default="" doc="Config overrides, as space-separated key=value"/>
  <env name="SIM2REAL_LAUNCH_FILE" value="$(dirname)/train.launch"/>

  <node pkg="sim2real" type="trainer" name="trainer" output="screen" required="true" clear_params="true">
    <param name="config" type="str" value="$(arg config)"/>
    <param name="out" type="str" value="$(arg out)"/>
    <param name="grounding" type="str" value="$(arg grounding)"/>
    <param name="start_from" type="str" value="$(arg start_from)"/>
    <param name="seeds" type="str" value="$(arg seeds)"/>
    <param name="set" type="str" value="$(arg set)"/>
  </node>
</launch>
