# find_package(cukiln) gives cukiln::cukiln, cukiln::headers, cukiln::program and cukiln_PROGRAM.
include("${CMAKE_CURRENT_LIST_DIR}/cukiln-targets.cmake")
get_target_property(cukiln_PROGRAM cukiln::program LOCATION)

if(NOT TARGET intra_kernel_profiler::intra_kernel_profiler_headers)
  add_library(intra_kernel_profiler::intra_kernel_profiler_headers INTERFACE IMPORTED)
  set_target_properties(intra_kernel_profiler::intra_kernel_profiler_headers PROPERTIES
    INTERFACE_LINK_LIBRARIES cukiln::headers)
endif()
