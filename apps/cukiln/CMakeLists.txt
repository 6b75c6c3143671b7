file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(cukiln ${sources})
set_source_files_properties(command_line.cpp PROPERTIES
  COMPILE_DEFINITIONS "CUKILN_VERSION=\"${PROJECT_VERSION}\"")
target_link_libraries(cukiln PRIVATE cukiln_core)
target_link_options(cukiln PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections,--as-needed)
install(TARGETS cukiln)
