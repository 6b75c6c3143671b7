// The command lines of `cukiln nvcc`, `ptxas`, `c++` and `run`.
#include "commands.hpp"
#include "run_command.hpp"

namespace cukiln {

void add_compile_commands(CommandLine& line, Invocation& invocation) {
  // For the list of commands only: main() starts a compile, and every word is the compiler's.
  line.add("nvcc", "Do nvcc's job, faster; also /path/to/nvcc, or a link named nvcc",
           "nvcc -c kernel.cu");
  line.add("ptxas", "Do ptxas's job through the store",
           "ptxas --gpu-name=sm_90 kernel.ptx -o kernel.cubin");
  line.add("c++", "Do the C++ compiler's job through the store", "c++ -c main.cpp -o main.o");

  Subcommand run = line.add("run", "Run a program with its compiles routed through cukiln",
                            "run -- python script.py");
  run.wraps(Wrapping::at_first_word);
  run.runs([&] { return run_routed(invocation, line.wrapped()); });
}

}  // namespace cukiln
