#include <gtest/gtest.h>

#include <cukiln/kernel.hpp>
#include <thread>

namespace {

cukiln::KernelCompiler tile_math() {
  return cukiln::KernelCompiler::from_file(KERNELS "/tile_math.cu", "tile_math")
      .generics({"32"})
      .strides({{"output", {1}}})
      .target("sm_120");
}

TEST(KernelCompiler, GivesIrAndBytecode) {
  const cukiln::Artifacts artifacts = *tile_math().compile();
  EXPECT_NE(artifacts.ir_text()->find("entry"), std::string_view::npos);
  EXPECT_EQ(artifacts.bytecode()->substr(0, 8), std::string_view("\x7fTileIR\0", 8));
}

TEST(KernelCompiler, HasTheRuntimesKeyAndRunsNoBackEndForIt) {
  const cukiln::Stats before = cukiln::stats();
  const auto compiles = cukiln::backend_compile_count();
  const std::string key = *tile_math().l2_cache_key();
  EXPECT_EQ(cukiln::stats(), before);
  EXPECT_EQ(cukiln::backend_compile_count(), compiles);
  const cukiln::Artifacts artifacts = *tile_math().compile();
  EXPECT_EQ(key, cukiln::l2_key(*artifacts.bytecode(), *artifacts.bytecode_version(), "sm_120",
                                cukiln::default_opt_level, *cukiln::tileiras_fingerprint()));
  EXPECT_EQ(key.size(), 64);
  EXPECT_EQ(key.find_first_not_of("0123456789abcdef"), std::string::npos);
}

TEST(KernelCompiler, HasAKeyForEachTarget) {
  EXPECT_NE(*tile_math().l2_cache_key(), *tile_math().target("sm_100").l2_cache_key());
}

TEST(KernelCompiler, CompilesOnceForManyThreads) {
  const auto compiles = cukiln::backend_compile_count();
  const cukiln::KernelCompiler compiler = tile_math().generics({"64"});
  std::vector<std::string> cubins(8);
  std::vector<std::thread> threads;
  threads.reserve(cubins.size());
  for (std::string& cubin : cubins)
    threads.emplace_back([&] { cubin = *compiler.compile()->cubin(); });
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(cubins, std::vector(8, std::string(*compiler.compile()->cubin())));
  EXPECT_EQ(cukiln::backend_compile_count(), compiles + 1);
}

TEST(KernelCompiler, GivesErrorsAsValues) {
  const auto artifacts = tile_math().target("hopper").compile();
  EXPECT_FALSE(artifacts);
  EXPECT_EQ(artifacts.error(), "the target hopper is unknown; give one such as sm_120");
  EXPECT_THROW((void)artifacts.value(), std::runtime_error);
}

// The test's driver prints what it is given.
TEST(Kernel, PassesItsArgumentsOn) {
  const cukiln::Kernel kernel = *cukiln::Kernel::load(tile_math());
  float* const output = nullptr;
  EXPECT_TRUE(kernel.launch({{4}}, output, 128, 1.5F));
  EXPECT_EQ(kernel.launch({{4}}, output, 128, 1.5).error(),
            "argument 3 has 8 bytes, and the kernel takes 4; give it the parameter's type");
}

}  // namespace
