#include "toolchain/program_kind.hpp"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include <memory>

#include "base/file.hpp"

namespace cukiln {
namespace {

constexpr std::size_t longest_forwarding_script = 4096;
constexpr int deepest_forwarding = 8;

// The path in `exec /path/tool WORDS "$@"`, as packages put it on PATH; "" for any other script.
std::string forwarding_target(std::string_view script) {
  constexpr std::string_view head = "exec ";
  constexpr std::string_view tail = " \"$@\"";
  if (!is_one_of(trim(take_line(script).substr(2)),
                 {"/bin/sh", "/bin/bash", "/usr/bin/env sh", "/usr/bin/env bash"}))
    return "";
  std::string_view line;
  while (!script.empty() && (line.empty() || line.starts_with('#'))) line = trim(take_line(script));
  if (!line.starts_with(head) || !line.ends_with(tail) || line.size() <= head.size() + tail.size())
    return "";
  line = line.substr(head.size(), line.size() - head.size() - tail.size());
  if (line.find_first_of("$`\\*?[~{<>|&;()#") != std::string_view::npos) return "";
  const bool is_quoted = line.starts_with('\'') || line.starts_with('"');
  const std::string path = is_quoted ? split(line, line.front())[1] : split(line, ' ').front();
  return path.starts_with('/') ? path : "";
}

bool has_interpreter(const Descriptor& file) {
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ, nullptr),
                                                elf_end);
  GElf_Phdr segment{};
  for (int index = 0; gelf_getclass(elf.get()) == ELFCLASS64 &&
                      gelf_getphdr(elf.get(), index, &segment) != nullptr;
       ++index) {
    if (segment.p_type == PT_INTERP) return true;
  }
  return false;
}

}  // namespace

ProgramKind kind_of_program(const std::string& path) {
  std::string current = path;
  for (int depth = 0; depth < deepest_forwarding && !current.empty(); ++depth) {
    const auto file = open_file(current, O_RDONLY | O_NONBLOCK);
    if (!file) return ProgramKind::opaque;
    if (has_interpreter(*file)) return ProgramKind::watchable;
    std::string start(longest_forwarding_script, '\0');
    start.resize(std::max<ssize_t>(0, pread(file->get(), start.data(), start.size(), 0)));
    if (!start.starts_with("#!")) return ProgramKind::opaque;
    current = start.size() < longest_forwarding_script ? forwarding_target(start) : "";
  }
  return ProgramKind::script;
}

}  // namespace cukiln
