#include "kernels/cicc_halves.hpp"

#include "base/file.hpp"

namespace cukiln {
namespace {

bool is_for_front_alone(std::string_view flag) {
  // clang-format off
  return is_one_of(flag, {
      "--c++11", "--c++14", "--c++17", "--c++20", "--c++23", "-tused", "--allow_managed",
      "--static-host-stub", "--device-hidden-visibility", "--display_error_number",
      "--no-version-ident", "--gen_module_id_file", "--extended-lambda", "--relaxed_constexpr",
      "--gen_div_approx_ftz", "--gen_div_approx_no_ftz", "--unsigned_chars", "--unsigned_wchar_t",
      "--no_exceptions", "--clang", "--arm", "--no_warnings", "--host-stub-linkage-explicit"}) ||
      starts_with_one_of(flag, {"--gnu_version=", "--clang_version=", "--pending_instantiations=",
                                "--context_limit="}) ||
      (flag.starts_with("--diag_") && contains(flag, "="));
  // clang-format on
}

bool is_for_front_with_value(std::string_view flag) {
  return flag.starts_with("--diag_") ||
         is_one_of(flag, {"--orig_src_file_name", "--orig_src_path_name", "--include_file_name",
                          "--module_id_file_name", "--stub_file_name", "--frandom-seed"});
}

struct Translation {
  std::string_view flag;
  std::string_view front;
  std::string_view back;
};

constexpr std::array<Translation, 7> translations{{
    {"-m64", "--m64", ""},
    {"-w", "-w", "-w"},
    {"--promote_warnings", "--promote_warnings", "-Werror"},
    {"-fast-math", "", "-fast-math"},
    {"-generate-line-info", "--generate-line-info", "-generate-line-info"},
    {"-kernel-params-are-restrict", "--kernel-params-are-restrict", "-restrict"},
    {"--simt-only", "--simt-only", ""},
}};

}  // namespace

Result<> take_front_status(Finished& finished, const std::string& bitcode) {
  if (!finished.exit.succeeded()) return {};
  const bool has_errors = contains(finished.messages.err, " detected in the compilation of ");
  if (!path_exists(bitcode)) {
    finished.exit.status = 1;
  } else if (has_errors) {
    return decline(because::messages, "cicc has errors, and yet wrote its code");
  }
  return {};
}

Result<> take_back_status(Error& rejection) {
  constexpr int compilation_error = 9;
  if (std::exchange(rejection.status, 1) == compilation_error) return {};
  return decline(because::messages, "{}", rejection.message);
}

Result<CiccHalves> CiccHalves::divide(const Words& command, const std::string& input,
                                      const std::string& bitcode) {
  CiccHalves halves{
      {command.front(), std::string(front_half_flag), "--emit-llvm-bc", "--discard_value_names=1"},
      {command.front(), "-libnvvm"}};
  auto& [front, back] = halves;
  // Only with a stub does it write down the module id that it made.
  if (!has_word(command, "--stub_file_name"))
    front.insert(front.end(), {"--stub_file_name", bitcode + ".stub.c"});
  front.insert(front.end(),
               {"--gen_c_file_name", bitcode + ".c", "--gen_device_file_name", bitcode + ".gpu"});
  for (auto flag = command.begin() + 1; flag != command.end(); ++flag) {
    const bool has_value = flag + 1 != command.end();
    const auto* translation =
        std::find_if(translations.begin(), translations.end(),
                     [&](const Translation& one) { return one.flag == *flag; });
    if (translation != translations.end()) {
      if (!translation->front.empty()) front.emplace_back(translation->front);
      if (!translation->back.empty()) back.emplace_back(translation->back);
    } else if (is_for_front_alone(*flag)) {
      front.push_back(*flag);
    } else if (has_value && is_for_front_with_value(*flag)) {
      front.insert(front.end(), {flag[0], flag[1]});
      ++flag;
    } else if (has_value && *flag == "-arch") {
      front.insert(front.end(), {"--nv_arch", *++flag});
      back.push_back("-arch=" + *flag);
    } else if (has_value && *flag == "-maxreg") {
      back.push_back("-maxreg=" + *++flag);
    } else if (starts_with_one_of(*flag, {"-ftz=", "-prec_div=", "-prec_sqrt=", "-fmad="})) {
      back.push_back(replace_all(replace_all(*flag, "_", "-"), "fmad", "fma"));
    } else if (has_value &&
               is_one_of(*flag, {"-o", "--gen_c_file_name", "--gen_device_file_name"})) {
      ++flag;
    } else if (*flag != input) {
      return decline(because::flags, "cicc's flag {} needs the whole file", *flag);
    }
  }
  front.insert(front.end(), {input, "-o", bitcode});
  return halves;
}

}  // namespace cukiln
