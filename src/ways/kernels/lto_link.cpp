#include "ways/kernels/lto_link.hpp"

#include <dlfcn.h>

#include "base/file.hpp"
#include "hook/protocol.hpp"

namespace cukiln {
namespace {

// From nvJitLink.h.
using Handle = void*;
constexpr int input_lto_ir = 3;

class JitLinker {
 public:
  explicit JitLinker(void* library) : library_(library) {}

  template <class... Arguments>
  [[nodiscard]] int call(std::string_view name, Arguments... arguments) const {
    void* function = dlsym(library_, fmt::format("nvJitLink{}", name).c_str());
    if (function == nullptr)
      function = dlsym(library_, fmt::format("__nvJitLink{}_12_0", name).c_str());
    return function == nullptr ? -1
                               : reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
  }

  [[nodiscard]] std::string text(std::string_view what, Handle handle) const {
    std::size_t size = 0;
    if (call(fmt::format("Get{}Size", what), handle, &size) != 0) return "";
    std::string result(size + 1, '\0');
    if (call(fmt::format("Get{}", what), handle, result.data()) != 0) return "";
    return result.substr(0, result.find('\0'));
  }

 private:
  void* library_;
};

bool only_for_front_end(std::string_view flag) {
  return is_one_of(flag, {"--c++17",
                          "--c++20",
                          "--c++23",
                          "-w",
                          "-m64",
                          "-tused",
                          "-O3",

                          "--allow_managed",
                          "--static-host-stub",
                          "--device-hidden-visibility",
                          "--display_error_number",
                          "--no-version-ident",
                          "--gen_module_id_file",
                          "--extended-lambda",
                          "--relaxed_constexpr",
                          "--promote_warnings",
                          "--simt-only",
                          "--gen_div_approx_ftz",
                          "-fast-math",
                          "--unsigned_chars",
                          "--unsigned_wchar_t",
                          "--no_exceptions",
                          "--clang",
                          "--arm",
                          "--Wreorder",
                          "--no_warnings",
                          hook::neutral_input}) ||
         starts_with_one_of(flag, {"--gnu_version=", "--clang_version=", "--diag_",
                                   "--pending_instantiations=", "--context_limit="});
}

}  // namespace

Result<Words> link_options(const Words& cicc_command) {
  Words options{"-lto", "-ptx", "-no-cache"};
  for (std::size_t i = 1; i < cicc_command.size(); ++i) {
    const std::string& flag = cicc_command[i];
    const std::string next = i + 1 < cicc_command.size() ? cicc_command[i + 1] : "";
    if (flag == "-arch") {
      options.push_back("-arch=" + replace_all(next, "compute_", "sm_"));
      ++i;
    } else if (flag == "-maxreg") {
      options.push_back("-maxrregcount=" + next);
      ++i;
    } else if (starts_with_one_of(flag, {"-ftz=", "-prec_div=", "-prec_sqrt=", "-fmad="})) {
      options.push_back(replace_all(replace_all(flag, "_", "-"), "fmad", "fma"));
    } else if (flag == "-generate-line-info") {
      options.emplace_back("-lineinfo");
    } else if (flag == "-o" || flag.ends_with("_name") ||
               is_one_of(flag, {"--diag_suppress", "--diag_warning", "--diag_error"})) {
      ++i;
    } else if (!only_for_front_end(flag)) {
      return fail("cicc's flag {} has no known equal in the link", flag);
    }
  }
  return options;
}

Result<> link_to_ptx(const Words& arguments) {
  if (arguments.size() < 3) return fail("{} needs a library, an output and inputs", link_command);
  void* library = dlopen(arguments[0].c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return fail("{}", dlerror());
  const JitLinker linker(library);
  std::vector<const char*> options;
  Words inputs;
  for (auto word = arguments.begin() + 2; word != arguments.end(); ++word) {
    if (word->starts_with('-')) {
      options.push_back(word->c_str());
    } else {
      inputs.push_back(*word);
    }
  }
  // The process ends after one link, so the handle is never destroyed.
  Handle handle = nullptr;
  int status =
      linker.call("Create", &handle, static_cast<std::uint32_t>(options.size()), options.data());
  for (const std::string& input : inputs) {
    if (status == 0) status = linker.call("AddFile", handle, input_lto_ir, input.c_str());
  }
  if (status == 0) status = linker.call("Complete", handle);
  if (status != 0)
    return fail("nvJitLink error {}: {}", status,
                handle != nullptr ? linker.text("ErrorLog", handle) : "");
  return write_file(arguments[1], linker.text("LinkedPtx", handle));
}

}  // namespace cukiln
