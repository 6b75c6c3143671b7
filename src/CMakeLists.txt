# Preloaded into other programs, so it brings no C++ runtime and no sanitizer.
file(GLOB hook_sources CONFIGURE_DEPENDS hook/*.cpp)
add_library(cukiln_hook MODULE ${hook_sources})
target_include_directories(cukiln_hook PRIVATE .)
target_compile_options(cukiln_hook PRIVATE
  -fno-exceptions -fno-rtti -fno-threadsafe-statics -fvisibility=hidden -fno-sanitize=all
  -U_FORTIFY_SOURCE)
target_link_options(cukiln_hook PRIVATE -fno-sanitize=all -s -Wl,--as-needed,-z,now,-z,defs)
target_link_libraries(cukiln_hook PRIVATE ${CMAKE_DL_LIBS})
set(hook_library "${CMAKE_CURRENT_BINARY_DIR}/libcukiln_hook.so")
set_source_files_properties(cache/hook_library.cpp PROPERTIES
  COMPILE_DEFINITIONS "CUKILN_HOOK_LIBRARY=\"${hook_library}\""
  OBJECT_DEPENDS "${hook_library}")

# tests/test_layers.py holds the order of the layers.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${hook_sources})
add_library(cukiln_core STATIC ${sources})
add_dependencies(cukiln_core cukiln_hook)
target_include_directories(cukiln_core PUBLIC .)
target_link_libraries(cukiln_core PUBLIC third_party)
