target_compile_options(cukiln_core PRIVATE -O1 -fsanitize=fuzzer-no-link,address,undefined
  -fno-sanitize=pointer-overflow  # RapidJSON adds to a null pointer before it first allocates.
  -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS -DCUKILN_SANITIZED)
add_executable(fuzz_parsers parsers.cpp)
target_link_libraries(fuzz_parsers PRIVATE cukiln_core)
target_link_options(fuzz_parsers PRIVATE -fsanitize=fuzzer,address,undefined)
