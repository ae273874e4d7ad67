# The CUDA library, which paddle_fluid loads from its own folder. Its target exists wherever the toolkit does, and is
# part of `all` with OARLOCK_CUDA.
file(GLOB gpu_sources CONFIGURE_DEPENDS paddle/device/gpu/*.cc)
find_package(CUDAToolkit 13 QUIET)
find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(CUDNN_LIBRARY cudnn HINTS ${CUDAToolkit_LIBRARY_DIR})
find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(NOT (CUDAToolkit_FOUND AND CUDNN_INCLUDE_DIR AND CUDNN_LIBRARY AND NCCL_INCLUDE_DIR))
  if(OARLOCK_CUDA)
    message(FATAL_ERROR "OARLOCK_CUDA needs the CUDA 13 toolkit, cuDNN 9 and NCCL's header")
  endif()
  return()
endif()

# Code for sm_80 also runs on 8.6 to 8.9, and the driver compiles the PTX for later GPUs.
set(OARLOCK_CUDA_TARGETS "arch=compute_75,code=[sm_75,sm_80]" "arch=compute_90,code=[sm_90,compute_90]"
  CACHE STRING "What nvcc generates")
list(TRANSFORM OARLOCK_CUDA_TARGETS PREPEND -gencode= OUTPUT_VARIABLE targets)
set(generated ${PROJECT_BINARY_DIR}/generated/cuda)

# The headers that NVRTC compiles formulas with, as strings.
set(texts "")
foreach(name fluid/framework/data_type.h device/kernels/portable.h device/kernels/scalar.h device/gpu/fault.h
    device/gpu/element.h device/gpu/map_thread.h)
  string(REGEX REPLACE "^fluid" "include/paddle/fluid" path ${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS paddle/${path})
  file(READ paddle/${path} text)
  string(APPEND texts "{\"paddle/${name}\", R\"header(${text})header\"},\n")
endforeach()
file(CONFIGURE OUTPUT ${generated}/map_headers.inc CONTENT "@texts@" @ONLY)

# All kernels are one unit, so that nvcc reads the headers once.
set(includes "")
foreach(source ${gpu_sources})
  file(RELATIVE_PATH source ${PROJECT_SOURCE_DIR} ${source})
  string(APPEND includes "#include \"${source}\"\n")
endforeach()
file(CONFIGURE OUTPUT ${generated}/kernels.cu CONTENT "@includes@" @ONLY)

# CMake's own support for nvcc would add its trial compilations to every configuration.
set(objects "")
foreach(source ${generated}/kernels.cu ${PROJECT_SOURCE_DIR}/paddle/device/cuda/radix_sort.cu)
  cmake_path(GET source STEM stem)
  set(object ${generated}/${stem}.o)
  add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d VERBATIM
    COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${CUDAToolkit_NVCC_EXECUTABLE} -c ${source} -o ${object} -MD -MF ${object}.d
      -std=c++20 -O2 -DNDEBUG --expt-relaxed-constexpr -Werror=cross-execution-space-call -ccbin ${CMAKE_CXX_COMPILER}
      ${targets} -Xcompiler=-fPIC,-fvisibility=hidden
      -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/paddle/include)
  list(APPEND objects ${object})
endforeach()

add_library(oarlock_map_compiler OBJECT EXCLUDE_FROM_ALL paddle/device/cuda/map_compiler.cc)
target_include_directories(oarlock_map_compiler PRIVATE ${generated})
target_link_libraries(oarlock_map_compiler PUBLIC paddle_fluid oarlock_internal CUDA::nvrtc)

file(GLOB cuda_sources CONFIGURE_DEPENDS paddle/device/cuda/*.cc)
list(FILTER cuda_sources EXCLUDE REGEX "map_compiler")
add_library(oarlock_cuda MODULE ${cuda_sources} ${objects})
set_target_properties(oarlock_cuda oarlock_map_compiler PROPERTIES CXX_VISIBILITY_PRESET hidden)
# In a wheel, NVIDIA's own wheels are beside the package.
set_target_properties(oarlock_cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/paddle
  INSTALL_RPATH "$ORIGIN;$ORIGIN/../../nvidia/cu13/lib;$ORIGIN/../../nvidia/cudnn/lib;$ORIGIN/../../nvidia/nccl/lib")
target_include_directories(oarlock_cuda SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR} ${NCCL_INCLUDE_DIR})
target_link_libraries(oarlock_cuda PRIVATE
  oarlock_map_compiler ${CMAKE_DL_LIBS} CUDA::cudart_static CUDA::cublas CUDA::cublasLt ${CUDNN_LIBRARY})
target_link_options(oarlock_cuda PRIVATE LINKER:--no-undefined LINKER:--as-needed)
if(OARLOCK_CUDA)
  install(TARGETS oarlock_cuda LIBRARY DESTINATION paddle/lib)
else()
  set_target_properties(oarlock_cuda PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
