# All of include/, for the headers that need no library.
add_library(cukiln_headers INTERFACE)
add_library(cukiln::headers ALIAS cukiln_headers)
add_library(intra_kernel_profiler::intra_kernel_profiler_headers ALIAS cukiln_headers)
set_target_properties(cukiln_headers PROPERTIES EXPORT_NAME headers)
target_compile_features(cukiln_headers INTERFACE cxx_std_17)
target_include_directories(cukiln_headers INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(cukiln_library SHARED ${sources})
add_library(cukiln::cukiln ALIAS cukiln_library)
set_target_properties(cukiln_library PROPERTIES OUTPUT_NAME cukiln EXPORT_NAME cukiln SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
target_link_libraries(cukiln_library PUBLIC cukiln_headers PRIVATE cukiln_core)
target_link_options(cukiln_library PRIVATE -Wl,--gc-sections,--as-needed,-z,defs
  "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

# A wheel holds no links.
if(SKBUILD)
  set(name_link NAMELINK_SKIP)
endif()
install(TARGETS cukiln_headers cukiln_library EXPORT cukiln-targets LIBRARY ${name_link})
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/" TYPE INCLUDE)
