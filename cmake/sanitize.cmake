# Turns the build into one for tools/sanitize. Only the kernels are optimised, which halves the time to build.
set(checks -fsanitize=thread)
if(OARLOCK_SANITIZE STREQUAL address)
  # A float that does not fit an integer converts to an unspecified value, as in NumPy.
  set(checks -fsanitize=address,undefined -fno-sanitize=vptr,function,float-cast-overflow -fno-sanitize-recover=all)
  set(definitions OARLOCK_FENCES _GLIBCXX_ASSERTIONS)
  # With a branch for each access, an unrolled kernel compiles ten times as slowly.
  set(kernel_options -fsanitize-address-outline-instrumentation -fno-sanitize-address-use-after-scope
    -fno-sanitize=null,alignment,pointer-overflow,object-size)
else()
  set(definitions OARLOCK_KEEP_TEAMS)
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development)
add_executable(sanitized_python tests/cpp/sanitized_python.cc)
target_link_libraries(sanitized_python PRIVATE Python::Python)

foreach(target paddle_fluid paddle_inference_c paddle_fluid_c _core sanitized_python oarlock_tests fluid_c_api_test)
  target_compile_options(${target} PRIVATE ${checks} -gline-tables-only)
  target_compile_definitions(${target} PRIVATE ${definitions})
  target_link_options(${target} PRIVATE ${checks} -fuse-ld=lld)
  # The runtime is in the executable. As a library, this comes after --no-undefined.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES -Wl,-z,undefs)
endforeach()

# Instrumented kernels take minutes to compile for each instruction set, so this build has only the machine's widest.
list(APPEND kernel_options -O1 -DHWY_COMPILE_ONLY_STATIC)
file(READ /proc/cpuinfo processor)
if(processor MATCHES avx512vl)
  list(APPEND kernel_options -march=skylake-avx512)
elseif(processor MATCHES avx2)
  list(APPEND kernel_options -march=haswell -maes)
endif()
file(GLOB_RECURSE kernels paddle/device/cpu/*.cc paddle/core/convert.cc)
set_source_files_properties(${kernels} TARGET_DIRECTORY paddle_fluid PROPERTIES
  COMPILE_OPTIONS "${kernel_options}" SKIP_PRECOMPILE_HEADERS ON)
target_precompile_headers(paddle_fluid PRIVATE
  <algorithm> <array> <cmath> <functional> <map> <memory> <mutex> <numeric> <optional> <span> <string> <unordered_map>
  <variant> <vector>)
target_precompile_headers(_core PRIVATE <pybind11/pybind11.h> <pybind11/numpy.h> <pybind11/stl.h>)
set_target_properties(_core oarlock_loopback PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/paddle/fluid)
