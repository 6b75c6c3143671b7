#include "base/scratch_folder.hpp"

#include <sys/stat.h>

#include "base/process.hpp"

namespace cukiln {
namespace {

// The second attempt is for a tool that was still writing during the first.
constexpr const char* janitor_script =
    R"(trap '' HUP INT TERM; read -r _; rm -rf -- "$1" || { sleep 1; rm -rf -- "$1"; })";

}  // namespace

Result<std::unique_ptr<ScratchFolder>> ScratchFolder::create(const Environment& environment) {
  const std::string parent = environment.get("TMPDIR").empty() ? "/tmp" : environment.get("TMPDIR");
  const std::string resolved = real_path(parent);
  if (resolved.empty()) return fail_system("use the temporary folder", parent);
  const std::string path = resolved + "/cukiln-" + random_name();

  const Descriptor nothing = TRY(open_file("/dev/null", O_WRONLY));
  Environment for_janitor;
  for_janitor.set("PATH", "/usr/bin:/bin:" + environment.get("PATH"));
  Pipe lifeline = TRY(make_pipe());
  const pid_t janitor = TRY(
      spawn({{"/bin/sh", "-c", janitor_script, "cukiln-janitor", path}, for_janitor, "/"},
            {.descriptors = {{lifeline.reader.get(), 0}, {nothing.get(), 1}, {nothing.get(), 2}},
             .own_session = true}));
  auto folder = std::make_unique<ScratchFolder>(path, janitor, std::move(lifeline.writer));
  if (mkdir(path.c_str(), 0700) != 0) return fail_system("create the folder", path);
  return folder;
}

ScratchFolder::~ScratchFolder() {
  remove_tree(path_);
  kill(janitor_, SIGKILL);
  wait_for_exit(janitor_);
}

Result<std::string> ScratchFolder::make_subfolder() const {
  const std::string path = path_ + "/" + random_name();
  if (mkdir(path.c_str(), 0700) != 0) return fail_system("create the folder", path);
  return path;
}

}  // namespace cukiln
