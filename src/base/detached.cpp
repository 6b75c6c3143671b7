#include "base/detached.hpp"

#include <unistd.h>

namespace cukiln {

Result<> start_detached(const Words& arguments, const Descriptor& first, const Descriptor& second) {
  const Descriptor nothing = TRY(open_file("/dev/null", O_RDWR));
  // The shell ends at once, so a long-lived caller has no child to collect later.
  Words command{"/bin/sh", "-c", R"("$@" &)", "sh"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  wait_for_exit(TRY(spawn({command, Environment::current()},
                          {.descriptors = {{nothing.get(), STDIN_FILENO},
                                           {nothing.get(), STDOUT_FILENO},
                                           {nothing.get(), STDERR_FILENO},
                                           {first.get(), first_handed_descriptor},
                                           {second.get(), second_handed_descriptor}},
                           .own_session = true})));
  return {};
}

void close_inherited_descriptors() {
  for (const std::string& name : list_folder("/proc/self/fd")) {
    if (const int number = parse_number<int>(name).value_or(0); number > second_handed_descriptor)
      close(number);
  }
}

}  // namespace cukiln
