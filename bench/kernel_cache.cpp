// Times KernelCompiler from C++. bench/kernel_cache.py runs it with an empty store.
// Arguments: a file, its entry, then generics. Prints the seconds of a miss, a hit in the store,
// and a hit in memory.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cukiln/kernel_compiler.hpp>
#include <fstream>
#include <iterator>

namespace {

template <class Work>
double median_seconds(int rounds, int repeats, const Work& work) {
  std::vector<double> times;
  for (int round = 0; round < rounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < repeats; ++i) work();
    times.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2] / repeats;
}

}  // namespace

int main(int count, char** words) try {
  std::ifstream file(words[1]);
  const std::string content(std::istreambuf_iterator<char>(file), {});
  auto compiler = cukiln::KernelCompiler::from_bytecode(content);
  if (count > 3)
    compiler = cukiln::KernelCompiler(content, words[2])
                   .generics({words + 3, words + count})
                   .strides({{"output", {1}}});
  compiler = compiler.target("sm_120");
  const auto fetch = [&] { compiler.compile()->cubin().value(); };
  const double miss = median_seconds(1, 1, fetch);
  const double stored = median_seconds(21, 1, [&] {
    cukiln::clear_memory();
    fetch();
  });
  std::printf("%g %g %g\n", miss, stored, median_seconds(21, 10'000, fetch));
  return cukiln::backend_compile_count() == 1 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
