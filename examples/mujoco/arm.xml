<mujoco model="arm">
  <option timestep="0.01" gravity="0 0 0"/>
  <default>
    <joint axis="0 0 1" damping="0.5" armature="0.05"/>
    <geom type="capsule" size="0.015" contype="0" conaffinity="0" rgba="0.3 0.5 0.8 1"/>
    <motor ctrlrange="-1 1" gear="3"/>
  </default>
  <worldbody>
    <light pos="0 0 2"/>
    <camera name="track" pos="0 0 1.2"/>
    <body name="upper">
      <joint name="shoulder" range="-120 120"/>
      <geom fromto="0 0 0 0.2 0 0"/>
      <body name="lower" pos="0.2 0 0">
        <joint name="elbow" range="-160 160"/>
        <geom fromto="0 0 0 0.2 0 0"/>
        <site name="tip" pos="0.2 0 0"/>
      </body>
    </body>
    <body name="target" mocap="true" pos="0.2 0 0">
      <geom type="sphere" size="0.02" rgba="0.9 0.2 0.2 1"/>
      <site name="target"/>
    </body>
  </worldbody>
  <actuator>
    <motor joint="shoulder"/>
    <motor joint="elbow"/>
  </actuator>
  <sensor>
    <framepos name="tip_to_target" objtype="site" objname="tip" reftype="site" refname="target"/>
  </sensor>
  <keyframe>
    <key name="bent" qpos="-0.5 1"/>
  </keyframe>
</mujoco>
