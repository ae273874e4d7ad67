# Builds as part of Oarlock, or alone against an installed one: cmake -DCMAKE_PREFIX_PATH=<prefix>
cmake_minimum_required(VERSION 3.20)
project(OarlockExamples CXX)

if(NOT TARGET Oarlock::paddle_fluid)
  find_package(Oarlock REQUIRED)
endif()

add_executable(predict predict.cc)
set_target_properties(predict PROPERTIES CXX_STANDARD 11)
target_link_libraries(predict PRIVATE Oarlock::paddle_fluid)
