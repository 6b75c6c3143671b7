file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(cukiln ${sources})
set_source_files_properties(command_line.cpp PROPERTIES
  COMPILE_DEFINITIONS "CUKILN_VERSION=\"${PROJECT_VERSION}\"")
file(GLOB completion_files "${PROJECT_SOURCE_DIR}/completion/*")
embeds(install_commands.cpp ${completion_files})
target_link_libraries(cukiln PRIVATE cukiln_core)
target_link_options(cukiln PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections,--as-needed)
set_target_properties(cukiln PROPERTIES EXPORT_NAME program)
install(TARGETS cukiln EXPORT cukiln-targets)

# `cukiln --include-dir` then looks in the same place as when it is installed.
if(NOT EXISTS "${PROJECT_BINARY_DIR}/include")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/include" "${PROJECT_BINARY_DIR}/include" SYMBOLIC)
endif()
