find_package(GTest REQUIRED)

file(GLOB tests CONFIGURE_DEPENDS *_test.cc)
add_executable(oarlock_tests ${tests})
target_link_libraries(oarlock_tests PRIVATE paddle_fluid oarlock_internal hwy::hwy GTest::gtest_main)
add_test(NAME googletest COMMAND oarlock_tests)

# Applications compile the installed headers as C++11.
add_library(public_headers OBJECT public_headers.cc)
set_target_properties(public_headers PROPERTIES CXX_STANDARD 11)
target_compile_options(public_headers PRIVATE -pedantic -Werror)
target_link_libraries(public_headers PRIVATE paddle_fluid)

add_test(NAME installed_package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed_package.sh ${PROJECT_BINARY_DIR} ${PROJECT_SOURCE_DIR})
