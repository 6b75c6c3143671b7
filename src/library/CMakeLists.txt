include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(cukiln_library SHARED ${sources})
add_library(cukiln::cukiln ALIAS cukiln_library)
set_target_properties(cukiln_library PROPERTIES OUTPUT_NAME cukiln EXPORT_NAME cukiln SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
target_compile_features(cukiln_library PUBLIC cxx_std_17)
target_include_directories(cukiln_library PUBLIC
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_link_libraries(cukiln_library PRIVATE cukiln_core)
target_link_options(cukiln_library PRIVATE -Wl,--gc-sections,--as-needed,-z,defs
  "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/cukiln")
write_basic_package_version_file(cukiln-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS cukiln_library EXPORT cukiln-config)
install(EXPORT cukiln-config NAMESPACE cukiln:: DESTINATION "${package_folder}")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/cukiln-config-version.cmake" DESTINATION "${package_folder}")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/" TYPE INCLUDE)
