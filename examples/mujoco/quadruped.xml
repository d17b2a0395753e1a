<!-- A dog-sized robot of 27 kg, with three position-controlled joints in each leg. -->
<mujoco model="quadruped">
  <compiler angle="radian"/>
  <option timestep="0.005" integrator="implicitfast"/>
  <default>
    <joint damping="0.1" armature="0.03"/>
    <!-- The robot collides with the floor, and not with itself. -->
    <geom type="capsule" contype="0" conaffinity="1" rgba="0.25 0.27 0.3 1"/>
    <position kp="90" kv="2" forcerange="-70 70" inheritrange="1"/>
    <default class="roll"><joint axis="1 0 0" range="-0.8 0.8"/></default>
    <default class="pitch"><joint axis="0 1 0" range="-0.8 2.4"/></default>
    <default class="knee"><joint axis="0 1 0" range="-2.7 -0.3"/></default>
    <default class="hip"><geom size="0.045" mass="1.2"/></default>
    <default class="thigh"><geom fromto="0 0 0 0 0 -0.27" size="0.028" mass="1.4"/></default>
    <default class="shank"><geom fromto="0 0 0 0 0 -0.25" size="0.016" mass="0.3"/></default>
    <default class="foot"><geom type="sphere" pos="0 0 -0.27" size="0.03" mass="0.1"/></default>
  </default>
  <asset>
    <texture type="skybox" builtin="gradient" rgb1="0.6 0.75 0.9" rgb2="1 1 1" width="32" height="32"/>
    <texture name="tiles" type="2d" builtin="checker" rgb1="0.8 0.8 0.8" rgb2="0.65 0.65 0.65" width="64" height="64"/>
    <material name="tiles" texture="tiles" texuniform="true" texrepeat="2 2"/>
  </asset>
  <worldbody>
    <light directional="true" pos="0 0 4" dir="0.2 0.3 -1" castshadow="false"/>
    <geom name="floor" type="plane" size="0 0 0.1" contype="1" material="tiles" rgba="1 1 1 1"/>
    <body name="trunk" pos="0 0 0.6">
      <freejoint/>
      <geom type="box" size="0.3 0.09 0.07" mass="15" rgba="0.9 0.55 0.15 1"/>
      <body name="front_left_hip" pos="0.27 0.07 0">
        <joint name="front_left_roll" class="roll"/>
        <geom class="hip" fromto="0 0 0 0 0.07 0"/>
        <body name="front_left_thigh" pos="0 0.1 0">
          <joint name="front_left_pitch" class="pitch"/>
          <geom class="thigh"/>
          <body name="front_left_shank" pos="0 0 -0.27">
            <joint name="front_left_knee" class="knee"/>
            <geom class="shank"/>
            <geom name="front_left" class="foot"/>
          </body>
        </body>
      </body>
      <body name="front_right_hip" pos="0.27 -0.07 0">
        <joint name="front_right_roll" class="roll"/>
        <geom class="hip" fromto="0 0 0 0 -0.07 0"/>
        <body name="front_right_thigh" pos="0 -0.1 0">
          <joint name="front_right_pitch" class="pitch"/>
          <geom class="thigh"/>
          <body name="front_right_shank" pos="0 0 -0.27">
            <joint name="front_right_knee" class="knee"/>
            <geom class="shank"/>
            <geom name="front_right" class="foot"/>
          </body>
        </body>
      </body>
      <body name="hind_left_hip" pos="-0.27 0.07 0">
        <joint name="hind_left_roll" class="roll"/>
        <geom class="hip" fromto="0 0 0 0 0.07 0"/>
        <body name="hind_left_thigh" pos="0 0.1 0">
          <joint name="hind_left_pitch" class="pitch"/>
          <geom class="thigh"/>
          <body name="hind_left_shank" pos="0 0 -0.27">
            <joint name="hind_left_knee" class="knee"/>
            <geom class="shank"/>
            <geom name="hind_left" class="foot"/>
          </body>
        </body>
      </body>
      <body name="hind_right_hip" pos="-0.27 -0.07 0">
        <joint name="hind_right_roll" class="roll"/>
        <geom class="hip" fromto="0 0 0 0 -0.07 0"/>
        <body name="hind_right_thigh" pos="0 -0.1 0">
          <joint name="hind_right_pitch" class="pitch"/>
          <geom class="thigh"/>
          <body name="hind_right_shank" pos="0 0 -0.27">
            <joint name="hind_right_knee" class="knee"/>
            <geom class="shank"/>
            <geom name="hind_right" class="foot"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position joint="front_left_roll"/>
    <position joint="front_left_pitch"/>
    <position joint="front_left_knee"/>
    <position joint="front_right_roll"/>
    <position joint="front_right_pitch"/>
    <position joint="front_right_knee"/>
    <position joint="hind_left_roll"/>
    <position joint="hind_left_pitch"/>
    <position joint="hind_left_knee"/>
    <position joint="hind_right_roll"/>
    <position joint="hind_right_pitch"/>
    <position joint="hind_right_knee"/>
  </actuator>
  <keyframe>
    <key name="stand" qpos="0 0 0.43 1 0 0 0  0 0.75 -1.5  0 0.75 -1.5  0 0.75 -1.5  0 0.75 -1.5"/>
  </keyframe>
</mujoco>
