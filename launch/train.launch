<launch>
  <!-- Train a policy. Launched again, it resumes. -->
  <arg name="config" doc="A YAML file or a preset"/>
  <arg name="out" doc="The training folder"/>
  <arg name="grounding" default="" doc="A folder that ground wrote; empty trains ungrounded"/>
  <arg name="set" default="" doc="Config overrides, as space-separated key=value"/>

  <node pkg="sim2real" type="trainer" name="trainer" output="screen" required="true" clear_params="true">
    <param name="config" type="str" value="$(arg config)"/>
    <param name="out" type="str" value="$(arg out)"/>
    <param name="grounding" type="str" value="$(arg grounding)"/>
    <param name="set" type="str" value="$(arg set)"/>
  </node>
</launch>
