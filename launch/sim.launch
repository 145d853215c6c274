<launch>
  <!-- The PyBullet robot, which keeps the clock. -->
  <arg name="config" doc="A YAML file or a preset"/>
  <arg name="set" default="" doc="Config overrides, as space-separated key=value"/>
  <env name="SIM2REAL_LAUNCH_FILE" value="$(dirname)/sim.launch"/>

  <param name="/use_sim_time" value="true"/>

  <node pkg="sim2real" type="sim_robot" name="sim_robot" output="screen" required="true" clear_params="true">
    <param name="config" type="str" value="$(arg config)"/>
    <param name="set" type="str" value="$(arg set)"/>
  </node>
</launch>
