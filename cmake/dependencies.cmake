# Libraries are linked statically where they can be: each shared one adds to every cache hit.
# scripts/setup installs them all.
find_package(Threads REQUIRED)
find_path(FMT_INCLUDE fmt/format-inl.h REQUIRED)
find_path(EXPECTED_INCLUDE tl/expected.hpp REQUIRED)
find_path(XXHASH_INCLUDE xxhash.h REQUIRED)
find_path(JSON_INCLUDE nlohmann/json.hpp REQUIRED)
find_path(CLI11_INCLUDE CLI/CLI.hpp REQUIRED)
find_path(RAPIDJSON_INCLUDE rapidjson/reader.h REQUIRED)
find_path(PROTOZERO_INCLUDE protozero/pbf_writer.hpp REQUIRED)
find_library(ZSTD_LIBRARY NAMES libzstd.a zstd REQUIRED)
find_library(ZLIB_LIBRARY NAMES libz.a z REQUIRED)
find_library(MD_LIBRARY NAMES libmd.a md REQUIRED)
find_library(ELF_LIBRARY NAMES libelf.a elf REQUIRED)

file(GLOB llvm_roots /usr/lib/llvm-*)
list(SORT llvm_roots COMPARE NATURAL ORDER DESCENDING)
find_library(DEMANGLE_LIBRARY libLLVMDemangle.a HINTS ${llvm_roots} PATH_SUFFIXES lib REQUIRED)
get_filename_component(demangle_folder "${DEMANGLE_LIBRARY}" DIRECTORY)
find_path(DEMANGLE_INCLUDE llvm/Demangle/Demangle.h HINTS "${demangle_folder}/../include" REQUIRED)

add_library(third_party INTERFACE)
target_include_directories(third_party SYSTEM INTERFACE
  "${FMT_INCLUDE}" "${EXPECTED_INCLUDE}" "${XXHASH_INCLUDE}" "${JSON_INCLUDE}" "${CLI11_INCLUDE}"
  "${RAPIDJSON_INCLUDE}" "${PROTOZERO_INCLUDE}" "${DEMANGLE_INCLUDE}")
target_link_libraries(third_party INTERFACE
  "${DEMANGLE_LIBRARY}" Threads::Threads ${CMAKE_DL_LIBS})
# Debian's static archives cannot go into a shared library.
set(is_shared "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,SHARED_LIBRARY>")
target_link_libraries(third_party INTERFACE
  "$<IF:${is_shared},elf,${ELF_LIBRARY}>" "$<IF:${is_shared},zstd,${ZSTD_LIBRARY}>"
  "$<IF:${is_shared},z,${ZLIB_LIBRARY}>" "$<IF:${is_shared},md,${MD_LIBRARY}>")
# Only LLVM's constants and its demangler are used.
target_compile_definitions(third_party INTERFACE LLVM_DISABLE_ABI_BREAKING_CHECKS_ENFORCING=1)
