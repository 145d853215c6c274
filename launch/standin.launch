<launch>
  <!-- The MuJoCo stand-in, in a physical robot's place. -->
  <arg name="config" default="demo" doc="A YAML file or a preset"/>
  <arg name="set" default="" doc="Config overrides, as space-separated key=value"/>
  <env name="SIM2REAL_LAUNCH_FILE" value="$(dirname)/standin.launch"/>

  <node pkg="sim2real" type="standin_robot" name="standin_robot" output="screen" required="true" clear_params="true">
    <param name="config" type="str" value="$(arg config)"/>
    <param name="set" type="str" value="$(arg set)"/>
  </node>
</launch>
