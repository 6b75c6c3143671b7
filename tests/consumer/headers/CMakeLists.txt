# A user's CUDA project that takes the headers and the launcher from an installed cukiln.
cmake_minimum_required(VERSION 3.22)
project(headers_consumer CUDA)
find_package(intra_kernel_profiler REQUIRED)
find_package(cukiln 0.1 REQUIRED)
set(CMAKE_CUDA_COMPILER_LAUNCHER "${cukiln_PROGRAM}")

add_library(with_headers OBJECT kernel.cu)
target_link_libraries(with_headers PRIVATE cukiln::headers)
add_library(with_other_name OBJECT kernel.cu)
target_link_libraries(with_other_name PRIVATE intra_kernel_profiler::intra_kernel_profiler_headers)
