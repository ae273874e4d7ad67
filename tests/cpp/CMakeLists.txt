find_package(GTest REQUIRED)

file(GLOB tests CONFIGURE_DEPENDS *_test.cc)
add_executable(oarlock_tests ${tests})
target_link_libraries(oarlock_tests PRIVATE paddle_fluid paddle_inference_c oarlock_internal hwy::hwy GTest::gtest_main)
add_test(NAME googletest COMMAND oarlock_tests)

# Its names clash with those of the other C API.
add_executable(fluid_c_api_test fluid_c_api.cc)
target_link_libraries(fluid_c_api_test PRIVATE paddle_fluid paddle_fluid_c oarlock_internal GTest::gtest_main)
add_test(NAME fluid_c_api COMMAND fluid_c_api_test)

foreach(header paddle_c_api pd_inference_api)
  add_test(NAME ${header}_is_c COMMAND ${CMAKE_CXX_COMPILER} -x c -std=c99 -pedantic -Werror -fsyntax-only
    -include ${PROJECT_SOURCE_DIR}/paddle/include/${header}.h /dev/null)
endforeach()

# Applications compile the installed headers as C++11.
add_library(public_headers OBJECT public_headers.cc)
set_target_properties(public_headers PROPERTIES CXX_STANDARD 11)
target_compile_options(public_headers PRIVATE -pedantic -Werror)
target_link_libraries(public_headers PRIVATE paddle_fluid)

add_subdirectory(host)
add_test(NAME host COMMAND host --check_nan_inf=mine ${PROJECT_SOURCE_DIR}/tests/stored/0.1.0/separate)

if(TARGET oarlock_cuda)
  add_executable(nvrtc_check EXCLUDE_FROM_ALL nvrtc_check.cc)
  target_link_libraries(nvrtc_check PRIVATE oarlock_map_compiler GTest::gtest_main)
endif()

# The example builds itself. This gives clang-tidy its flags.
add_library(custom_op OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/custom_op/hypotenuse.cc)
target_link_libraries(custom_op PRIVATE oarlock_internal)
