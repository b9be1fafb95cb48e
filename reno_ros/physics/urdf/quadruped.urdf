<?xml version="1.0"?>
<!-- A twelve-joint quadruped of 13.7 kg, with legs of 0.42 m. x is forward and z is up. -->
<robot name="reno_quadruped">
  <material name="light"><color rgba="0.8 0.82 0.85 1"/></material>
  <material name="dark"><color rgba="0.15 0.3 0.5 1"/></material>

  <link name="base_link">
    <inertial>
      <origin xyz="0 0 0"/><mass value="6.4"/>
      <inertia ixx="0.019" iyy="0.0823" izz="0.0907" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0"/>
      <geometry><box size="0.38 0.16 0.1"/></geometry><material name="dark"/>
    </visual>
  </link>
  <joint name="imu_mount" type="fixed">
    <parent link="base_link"/><child link="imu_link"/><origin xyz="0 0 0"/>
  </joint>
  <link name="imu_link"/>

  <joint name="FL_hip_joint" type="revolute">
    <parent link="base_link"/><child link="FL_hip"/><origin xyz="0.2 0.055 0"/>
    <axis xyz="1 0 0"/><limit lower="-0.8" upper="0.8" effort="28" velocity="22"/>
  </joint>
  <link name="FL_hip">
    <inertial>
      <origin xyz="0 0.02 0"/><mass value="0.65"/>
      <inertia ixx="0.000482" iyy="0.000573" izz="0.000482" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0.02 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.042" length="0.06"/></geometry><material name="dark"/>
    </visual>
  </link>
  <joint name="FL_thigh_joint" type="revolute">
    <parent link="FL_hip"/><child link="FL_thigh"/><origin xyz="0 0.08 0"/>
    <axis xyz="0 1 0"/><limit lower="-1" upper="2.6" effort="28" velocity="22"/>
  </joint>
  <link name="FL_thigh">
    <inertial>
      <origin xyz="0 0 -0.05"/><mass value="0.95"/>
      <inertia ixx="0.00266" iyy="0.00273" izz="0.000257" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.05"/>
      <geometry><box size="0.045 0.035 0.18"/></geometry><material name="light"/>
    </visual>
  </link>
  <joint name="FL_calf_joint" type="revolute">
    <parent link="FL_thigh"/><child link="FL_calf"/><origin xyz="0 0 -0.21"/>
    <axis xyz="0 1 0"/><limit lower="-2.7" upper="-0.5" effort="40" velocity="18"/>
  </joint>
  <link name="FL_calf">
    <inertial>
      <origin xyz="0 0 -0.105"/><mass value="0.18"/>
      <inertia ixx="0.000668" iyy="0.000668" izz="1.3e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.105"/>
      <geometry><cylinder radius="0.012" length="0.21"/></geometry><material name="light"/>
    </visual>
  </link>
  <joint name="FL_ankle" type="fixed">
    <parent link="FL_calf"/><child link="FL_foot"/><origin xyz="0 0 -0.21"/>
  </joint>
  <link name="FL_foot">
    <inertial>
      <origin xyz="0 0 0"/><mass value="0.05"/>
      <inertia ixx="6.48e-06" iyy="6.48e-06" izz="6.48e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0"/>
      <geometry><sphere radius="0.018"/></geometry><material name="dark"/>
    </visual>
  </link>

  <joint name="FR_hip_joint" type="revolute">
    <parent link="base_link"/><child link="FR_hip"/><origin xyz="0.2 -0.055 0"/>
    <axis xyz="1 0 0"/><limit lower="-0.8" upper="0.8" effort="28" velocity="22"/>
  </joint>
  <link name="FR_hip">
    <inertial>
      <origin xyz="0 -0.02 0"/><mass value="0.65"/>
      <inertia ixx="0.000482" iyy="0.000573" izz="0.000482" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 -0.02 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.042" length="0.06"/></geometry><material name="dark"/>
    </visual>
  </link>
  <joint name="FR_thigh_joint" type="revolute">
    <parent link="FR_hip"/><child link="FR_thigh"/><origin xyz="0 -0.08 0"/>
    <axis xyz="0 1 0"/><limit lower="-1" upper="2.6" effort="28" velocity="22"/>
  </joint>
  <link name="FR_thigh">
    <inertial>
      <origin xyz="0 0 -0.05"/><mass value="0.95"/>
      <inertia ixx="0.00266" iyy="0.00273" izz="0.000257" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.05"/>
      <geometry><box size="0.045 0.035 0.18"/></geometry><material name="light"/>
    </visual>
  </link>
  <joint name="FR_calf_joint" type="revolute">
    <parent link="FR_thigh"/><child link="FR_calf"/><origin xyz="0 0 -0.21"/>
    <axis xyz="0 1 0"/><limit lower="-2.7" upper="-0.5" effort="40" velocity="18"/>
  </joint>
  <link name="FR_calf">
    <inertial>
      <origin xyz="0 0 -0.105"/><mass value="0.18"/>
      <inertia ixx="0.000668" iyy="0.000668" izz="1.3e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.105"/>
      <geometry><cylinder radius="0.012" length="0.21"/></geometry><material name="light"/>
    </visual>
  </link>
  <joint name="FR_ankle" type="fixed">
    <parent link="FR_calf"/><child link="FR_foot"/><origin xyz="0 0 -0.21"/>
  </joint>
  <link name="FR_foot">
    <inertial>
      <origin xyz="0 0 0"/><mass value="0.05"/>
      <inertia ixx="6.48e-06" iyy="6.48e-06" izz="6.48e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0"/>
      <geometry><sphere radius="0.018"/></geometry><material name="dark"/>
    </visual>
  </link>

  <joint name="RL_hip_joint" type="revolute">
    <parent link="base_link"/><child link="RL_hip"/><origin xyz="-0.2 0.055 0"/>
    <axis xyz="1 0 0"/><limit lower="-0.8" upper="0.8" effort="28" velocity="22"/>
  </joint>
  <link name="RL_hip">
    <inertial>
      <origin xyz="0 0.02 0"/><mass value="0.65"/>
      <inertia ixx="0.000482" iyy="0.000573" izz="0.000482" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0.02 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.042" length="0.06"/></geometry><material name="dark"/>
    </visual>
  </link>
  <joint name="RL_thigh_joint" type="revolute">
    <parent link="RL_hip"/><child link="RL_thigh"/><origin xyz="0 0.08 0"/>
    <axis xyz="0 1 0"/><limit lower="-1" upper="2.6" effort="28" velocity="22"/>
  </joint>
  <link name="RL_thigh">
    <inertial>
      <origin xyz="0 0 -0.05"/><mass value="0.95"/>
      <inertia ixx="0.00266" iyy="0.00273" izz="0.000257" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.05"/>
      <geometry><box size="0.045 0.035 0.18"/></geometry><material name="light"/>
    </visual>
  </link>
  <joint name="RL_calf_joint" type="revolute">
    <parent link="RL_thigh"/><child link="RL_calf"/><origin xyz="0 0 -0.21"/>
    <axis xyz="0 1 0"/><limit lower="-2.7" upper="-0.5" effort="40" velocity="18"/>
  </joint>
  <link name="RL_calf">
    <inertial>
      <origin xyz="0 0 -0.105"/><mass value="0.18"/>
      <inertia ixx="0.000668" iyy="0.000668" izz="1.3e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.105"/>
      <geometry><cylinder radius="0.012" length="0.21"/></geometry><material name="light"/>
    </visual>
  </link>
  <joint name="RL_ankle" type="fixed">
    <parent link="RL_calf"/><child link="RL_foot"/><origin xyz="0 0 -0.21"/>
  </joint>
  <link name="RL_foot">
    <inertial>
      <origin xyz="0 0 0"/><mass value="0.05"/>
      <inertia ixx="6.48e-06" iyy="6.48e-06" izz="6.48e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0"/>
      <geometry><sphere radius="0.018"/></geometry><material name="dark"/>
    </visual>
  </link>

  <joint name="RR_hip_joint" type="revolute">
    <parent link="base_link"/><child link="RR_hip"/><origin xyz="-0.2 -0.055 0"/>
    <axis xyz="1 0 0"/><limit lower="-0.8" upper="0.8" effort="28" velocity="22"/>
  </joint>
  <link name="RR_hip">
    <inertial>
      <origin xyz="0 -0.02 0"/><mass value="0.65"/>
      <inertia ixx="0.000482" iyy="0.000573" izz="0.000482" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 -0.02 0" rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.042" length="0.06"/></geometry><material name="dark"/>
    </visual>
  </link>
  <joint name="RR_thigh_joint" type="revolute">
    <parent link="RR_hip"/><child link="RR_thigh"/><origin xyz="0 -0.08 0"/>
    <axis xyz="0 1 0"/><limit lower="-1" upper="2.6" effort="28" velocity="22"/>
  </joint>
  <link name="RR_thigh">
    <inertial>
      <origin xyz="0 0 -0.05"/><mass value="0.95"/>
      <inertia ixx="0.00266" iyy="0.00273" izz="0.000257" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.05"/>
      <geometry><box size="0.045 0.035 0.18"/></geometry><material name="light"/>
    </visual>
  </link>
  <joint name="RR_calf_joint" type="revolute">
    <parent link="RR_thigh"/><child link="RR_calf"/><origin xyz="0 0 -0.21"/>
    <axis xyz="0 1 0"/><limit lower="-2.7" upper="-0.5" effort="40" velocity="18"/>
  </joint>
  <link name="RR_calf">
    <inertial>
      <origin xyz="0 0 -0.105"/><mass value="0.18"/>
      <inertia ixx="0.000668" iyy="0.000668" izz="1.3e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 -0.105"/>
      <geometry><cylinder radius="0.012" length="0.21"/></geometry><material name="light"/>
    </visual>
  </link>
  <joint name="RR_ankle" type="fixed">
    <parent link="RR_calf"/><child link="RR_foot"/><origin xyz="0 0 -0.21"/>
  </joint>
  <link name="RR_foot">
    <inertial>
      <origin xyz="0 0 0"/><mass value="0.05"/>
      <inertia ixx="6.48e-06" iyy="6.48e-06" izz="6.48e-06" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0"/>
      <geometry><sphere radius="0.018"/></geometry><material name="dark"/>
    </visual>
  </link>
</robot>
