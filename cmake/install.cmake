# The layout is the one that Paddle's users link against: paddle/include and paddle/lib under the prefix.
# In a wheel the prefix is site-packages, so both land inside the Python package.
set(libraries paddle_fluid paddle_inference_c paddle_fluid_c)
install(TARGETS ${libraries} EXPORT Oarlock LIBRARY DESTINATION paddle/lib)
install(DIRECTORY paddle/include DESTINATION paddle)
# What a custom op is written with.
set(op_folders core device ops program)
foreach(folder ${op_folders})
  install(DIRECTORY paddle/${folder} DESTINATION paddle/include/paddle FILES_MATCHING PATTERN "*.h"
    REGEX "/device/(cpu|cuda|gpu)$" EXCLUDE PATTERN messages.h EXCLUDE)
endforeach()

if(OARLOCK_PYTHON AND NOT SKBUILD)
  # Links give a checkout the same layout.
  set(package ${PROJECT_SOURCE_DIR}/python/paddle)
  file(MAKE_DIRECTORY ${package}/include/paddle)
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/paddle ${package}/lib SYMBOLIC)
  foreach(folder ${op_folders} include/paddle/fluid)
    cmake_path(GET folder FILENAME name)
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/paddle/${folder} ${package}/include/paddle/${name} SYMBOLIC)
  endforeach()
endif()

if(SKBUILD)
  install(TARGETS _core oarlock_loopback LIBRARY DESTINATION paddle/fluid)
  install(FILES $<TARGET_FILE_DIR:_core>/framework.binpb DESTINATION paddle/fluid)
  return()
endif()

# Paddle 2's name for the library.
file(CREATE_LINK libpaddle_fluid.so ${PROJECT_BINARY_DIR}/libpaddle_inference.so SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/libpaddle_inference.so DESTINATION paddle/lib)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(OarlockConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT Oarlock NAMESPACE Oarlock:: FILE OarlockConfig.cmake DESTINATION lib/cmake/Oarlock)
install(FILES ${PROJECT_BINARY_DIR}/OarlockConfigVersion.cmake DESTINATION lib/cmake/Oarlock)
foreach(library ${libraries})
  configure_file(cmake/oarlock.pc.in ${library}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${library}.pc DESTINATION lib/pkgconfig)
endforeach()
install(FILES LICENSE DESTINATION share/doc/oarlock)
