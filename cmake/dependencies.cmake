# third_party/README.md gives each one's package, licence and purpose.
include(cmake/protobuf.cmake)
find_package(gflags REQUIRED)
find_package(glog REQUIRED)
find_package(hwy REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_package(OpenMP REQUIRED)
find_package(Threads REQUIRED)

if(OARLOCK_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
endif()
