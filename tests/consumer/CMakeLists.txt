# A user's project, built against an installed cukiln by tests/test_library.py and tests/test_packages.py.
cmake_minimum_required(VERSION 3.22)
project(consumer CXX)
find_package(cukiln REQUIRED)
find_package(GTest REQUIRED)
add_executable(consumer kernel_compiler_test.cpp)
target_compile_definitions(consumer PRIVATE "KERNELS=\"${KERNELS}\"")
target_link_libraries(consumer PRIVATE cukiln::cukiln GTest::gtest_main)
