// Compiles one instance of a kernel. Needs no GPU.
#include <cukiln/kernel.hpp>
#include <iostream>

int main() {
  const auto compiler =
      cukiln::KernelCompiler::from_file("softmax.cu", "softmax").generics({"64"}).target("sm_90");
  const auto artifacts = compiler.compile();
  if (!artifacts) {
    std::cerr << artifacts.error() << '\n';
    return 1;
  }
  std::cout << "key: " << *compiler.l1_cache_key() << '\n';
  std::cout << "cubin: " << artifacts->cubin()->size() << " bytes\n";
}
