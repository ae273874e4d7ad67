set(generated ${PROJECT_BINARY_DIR}/generated)
# protobuf aborts if two files of a process have one name, and a host may have a proto/framework.proto too.
add_custom_command(
  OUTPUT ${generated}/oarlock/framework.pb.cc ${generated}/oarlock/framework.pb.h
  COMMAND ${CMAKE_COMMAND} -E make_directory ${generated}
  COMMAND protobuf::protoc --cpp_out=${generated} -Ioarlock=${PROJECT_SOURCE_DIR}/proto oarlock/framework.proto
  DEPENDS ${PROJECT_SOURCE_DIR}/proto/framework.proto)

# The library's own headers, for the library, the Python module and the tests.
add_library(oarlock_internal INTERFACE)
target_include_directories(oarlock_internal INTERFACE ${PROJECT_SOURCE_DIR} include)
# Vectors of unknown length cannot form a register tile, and SSSE3 would only add build time.
set(unused_targets "(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV|HWY_SSSE3)")
if(hwy_VERSION VERSION_GREATER 1.0.3)
  # Later versions add variants of AVX-512 and NEON, for which no kernel chooses its tiles.
  set(unused_targets "(~(HWY_AVX3|HWY_AVX2|HWY_SSE4|HWY_SSE2|HWY_NEON|HWY_NEON_WITHOUT_AES|HWY_EMU128|HWY_SCALAR))")
endif()
target_compile_definitions(oarlock_internal INTERFACE "HWY_DISABLED_TARGETS=${unused_targets}")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/(pybind|launcher|inference/c|device/gpu|device/cuda)/[^/]+$")
add_library(paddle_fluid SHARED ${sources} ${generated}/oarlock/framework.pb.cc)
add_library(Oarlock::paddle_fluid ALIAS paddle_fluid)
target_include_directories(paddle_fluid PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:paddle/include>)
target_include_directories(paddle_fluid SYSTEM PRIVATE ${generated} ${XXHASH_INCLUDE_DIR} ${XBYAK_INCLUDE_DIR})
target_compile_options(paddle_fluid PRIVATE -fno-semantic-interposition -fvisibility-inlines-hidden -fno-math-errno)
set_source_files_properties(inference/predictor.cc PROPERTIES COMPILE_DEFINITIONS OARLOCK_VERSION="${PROJECT_VERSION}")
set_source_files_properties(core/convert.cc device/cpu/map_tile.cc PROPERTIES COMPILE_OPTIONS -O3)
target_link_libraries(paddle_fluid PRIVATE
  $<BUILD_INTERFACE:oarlock_internal> protobuf::libprotobuf glog::glog gflags hwy::hwy Eigen3::Eigen OpenMP::OpenMP_CXX
  Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(paddle_fluid PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map LINKER:-Bsymbolic-functions LINKER:--no-undefined)

# The two C APIs use the same names for other things, so each is a library, under Paddle's name for it.
foreach(api inference fluid)
  add_library(paddle_${api}_c SHARED inference/c/${api}_api.cc inference/c/boundary.cc)
  add_library(Oarlock::paddle_${api}_c ALIAS paddle_${api}_c)
  target_include_directories(paddle_${api}_c PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:paddle/include>)
  target_link_libraries(paddle_${api}_c PRIVATE paddle_fluid $<BUILD_INTERFACE:oarlock_internal>)
  target_link_options(paddle_${api}_c PRIVATE
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/c_exports.map LINKER:--no-undefined)
  set_target_properties(paddle_${api}_c PROPERTIES INSTALL_RPATH "$ORIGIN")
endforeach()

if(OARLOCK_PYTHON)
  file(GLOB bindings CONFIGURE_DEPENDS pybind/*.cc)
  pybind11_add_module(_core NO_EXTRAS ${bindings})
  target_link_libraries(_core PRIVATE paddle_fluid oarlock_internal)
  set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
  add_library(oarlock_loopback MODULE launcher/loopback.cc)
  add_dependencies(_core oarlock_loopback)
  # From this, framework_pb2 makes its classes with whichever protobuf Python has.
  add_custom_command(TARGET _core POST_BUILD
    COMMAND protobuf::protoc --descriptor_set_out=$<TARGET_FILE_DIR:_core>/framework.binpb -I${PROJECT_SOURCE_DIR}
            ${PROJECT_SOURCE_DIR}/proto/framework.proto)
  if(NOT SKBUILD)
    # Beside the Python sources, so that a checkout can be imported as it is.
    set_target_properties(_core oarlock_loopback PROPERTIES
      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_SOURCE_DIR}/python/paddle/fluid)
  endif()
endif()
