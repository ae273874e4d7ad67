# The layout is the one that Paddle's users link against: paddle/include and paddle/lib under the prefix.
# In a wheel the prefix is site-packages, so both land inside the Python package.
install(TARGETS paddle_fluid paddle_inference_c paddle_fluid_c EXPORT Oarlock LIBRARY DESTINATION paddle/lib)
install(DIRECTORY paddle/include DESTINATION paddle)

if(SKBUILD)
  install(TARGETS _core LIBRARY DESTINATION paddle/fluid)
  return()
endif()

# Paddle 2's name for the library.
file(CREATE_LINK libpaddle_fluid.so ${PROJECT_BINARY_DIR}/libpaddle_inference.so SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/libpaddle_inference.so DESTINATION paddle/lib)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(OarlockConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT Oarlock NAMESPACE Oarlock:: FILE OarlockConfig.cmake DESTINATION lib/cmake/Oarlock)
install(FILES ${PROJECT_BINARY_DIR}/OarlockConfigVersion.cmake DESTINATION lib/cmake/Oarlock)
