<?xml version="1.0"?>
<!-- A six-joint arm of 17 kg that reaches 0.93 m. At zero it points straight up. -->
<robot name="reno_arm">
  <material name="light"><color rgba="0.8 0.82 0.85 1"/></material>
  <material name="dark"><color rgba="0.15 0.3 0.5 1"/></material>

  <link name="base_link">
    <inertial>
      <origin xyz="0 0 0.05"/><mass value="3.0"/>
      <inertia ixx="0.0073" iyy="0.0073" izz="0.0096" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.05"/>
      <geometry><cylinder radius="0.08" length="0.1"/></geometry><material name="dark"/>
    </visual>
  </link>

  <joint name="shoulder_pan" type="revolute">
    <parent link="base_link"/><child link="shoulder_link"/><origin xyz="0 0 0.1"/>
    <axis xyz="0 0 1"/><limit lower="-3" upper="3" effort="120" velocity="2.5"/>
  </joint>
  <link name="shoulder_link">
    <inertial>
      <origin xyz="0 0 0.07"/><mass value="3.4"/>
      <inertia ixx="0.00914" iyy="0.00914" izz="0.00718" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.07"/>
      <geometry><cylinder radius="0.065" length="0.14"/></geometry><material name="dark"/>
    </visual>
  </link>

  <joint name="shoulder_lift" type="revolute">
    <parent link="shoulder_link"/><child link="upper_arm_link"/><origin xyz="0 0 0.1"/>
    <axis xyz="0 1 0"/><limit lower="-2" upper="2" effort="120" velocity="2.5"/>
  </joint>
  <link name="upper_arm_link">
    <inertial>
      <origin xyz="0 0.02 0.19"/><mass value="5.2"/>
      <inertia ixx="0.0726" iyy="0.0726" izz="0.0065" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0.02 0.19"/>
      <geometry><cylinder radius="0.05" length="0.4"/></geometry><material name="light"/>
    </visual>
  </link>

  <joint name="elbow" type="revolute">
    <parent link="upper_arm_link"/><child link="forearm_link"/><origin xyz="0 0 0.4"/>
    <axis xyz="0 1 0"/><limit lower="-0.2" upper="2.8" effort="80" velocity="2.5"/>
  </joint>
  <link name="forearm_link">
    <inertial>
      <origin xyz="0 -0.01 0.11"/><mass value="2.4"/>
      <inertia ixx="0.0126" iyy="0.0126" izz="0.00212" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 -0.01 0.11"/>
      <geometry><cylinder radius="0.042" length="0.24"/></geometry><material name="light"/>
    </visual>
  </link>

  <joint name="forearm_roll" type="revolute">
    <parent link="forearm_link"/><child link="wrist_link"/><origin xyz="0 0 0.24"/>
    <axis xyz="0 0 1"/><limit lower="-3" upper="3" effort="30" velocity="3"/>
  </joint>
  <link name="wrist_link">
    <inertial>
      <origin xyz="0 0.005 0.06"/><mass value="1.4"/>
      <inertia ixx="0.00224" iyy="0.00224" izz="0.00112" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0.005 0.06"/>
      <geometry><cylinder radius="0.04" length="0.12"/></geometry><material name="dark"/>
    </visual>
  </link>

  <joint name="wrist_pitch" type="revolute">
    <parent link="wrist_link"/><child link="hand_link"/><origin xyz="0 0 0.12"/>
    <axis xyz="0 1 0"/><limit lower="-2.1" upper="2.1" effort="30" velocity="3"/>
  </joint>
  <link name="hand_link">
    <inertial>
      <origin xyz="0 0 0.04"/><mass value="1.1"/>
      <inertia ixx="0.00131" iyy="0.00131" izz="0.000794" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.04"/>
      <geometry><cylinder radius="0.038" length="0.1"/></geometry><material name="light"/>
    </visual>
  </link>

  <joint name="wrist_roll" type="revolute">
    <parent link="hand_link"/><child link="flange_link"/><origin xyz="0 0 0.09"/>
    <axis xyz="0 0 1"/><limit lower="-3" upper="3" effort="20" velocity="3"/>
  </joint>
  <link name="flange_link">
    <inertial>
      <origin xyz="0 0 0.035"/><mass value="0.5"/>
      <inertia ixx="0.000282" iyy="0.000282" izz="0.000156" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 0 0.035"/>
      <geometry><cylinder radius="0.025" length="0.07"/></geometry><material name="dark"/>
    </visual>
  </link>

  <joint name="tool_mount" type="fixed">
    <parent link="flange_link"/><child link="tool0"/><origin xyz="0 0 0.08"/>
  </joint>
  <link name="tool0"/>
</robot>
