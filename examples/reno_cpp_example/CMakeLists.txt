cmake_minimum_required(VERSION 3.16)
project(reno_cpp_example)

find_package(ament_cmake REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(rclcpp REQUIRED)
find_package(reno_interfaces REQUIRED)

add_executable(reader src/reader.cpp)
target_compile_features(reader PRIVATE cxx_std_17)
target_compile_options(reader PRIVATE -Wall -Wextra)
target_link_libraries(reader Eigen3::Eigen rclcpp::rclcpp ${reno_interfaces_TARGETS})
install(TARGETS reader DESTINATION lib/${PROJECT_NAME})

ament_package()
