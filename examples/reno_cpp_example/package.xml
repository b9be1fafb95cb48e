<?xml version="1.0"?>
<package format="3">
  <name>reno_cpp_example</name>
  <version>0.1.0</version>
  <description>Reads reno_ros's contacts and model into Eigen, and calls a surrogate.</description>
  <maintainer email="maintainers@reno-ros.example">reno_ros maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <build_depend>eigen</build_depend>
  <depend>rclcpp</depend>
  <depend>reno_interfaces</depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
