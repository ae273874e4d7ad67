# An application with its own protobuf, glog and gflags. It builds as part of Oarlock, or alone against an installed one.
cmake_minimum_required(VERSION 3.20)
project(OarlockHost CXX)

if(NOT TARGET Oarlock::paddle_fluid)
  find_package(Oarlock REQUIRED)
  include(../../../cmake/protobuf.cmake)
  find_package(gflags REQUIRED)
  find_package(glog REQUIRED)
endif()

add_custom_command(OUTPUT proto/framework.pb.cc proto/framework.pb.h DEPENDS proto/framework.proto
  COMMAND protobuf::protoc --cpp_out=. -I${CMAKE_CURRENT_SOURCE_DIR} proto/framework.proto)
add_library(host_objects OBJECT host.cc proto/framework.pb.cc)
target_include_directories(host_objects SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(host_objects PUBLIC Oarlock::paddle_fluid protobuf::libprotobuf glog::glog gflags)

add_executable(host)
target_link_libraries(host PRIVATE host_objects)

# A static library's symbols are exported too, as by a server that loads plugins.
add_executable(static_host EXCLUDE_FROM_ALL $<TARGET_OBJECTS:host_objects>)
set_target_properties(static_host PROPERTIES ENABLE_EXPORTS ON)
target_link_libraries(static_host PRIVATE Oarlock::paddle_fluid :libprotobuf.a :libglog.a :libgflags.a unwind z)
