#include "kernels/left_out.hpp"

#include <set>

#include "formats/mangled_name.hpp"
#include "formats/ptx_data.hpp"

namespace cukiln {
namespace {

constexpr std::size_t longest_shown_name = 1000;

constexpr std::string_view assert_declaration =
    ".extern .func __assertfail(.param .b64 message, .param .b64 file, .param .b32 line, "
    ".param .b64 function, .param .b64 width);\n";

// A trap alone would lose what was printed. One thread speaks for the launch.
constexpr std::string_view failing_body = R"(	{{
	.reg .pred other;
	.reg .b32 place, part;
	.reg .b64 text;
	mov.u32 place, %tid.x;
	mov.u32 part, %tid.y; or.b32 place, place, part;
	mov.u32 part, %tid.z; or.b32 place, place, part;
	mov.u32 part, %ctaid.x; or.b32 place, place, part;
	mov.u32 part, %ctaid.y; or.b32 place, place, part;
	mov.u32 part, %ctaid.z; or.b32 place, place, part;
	setp.ne.u32 other, place, 0;
	@other ret;
	.param .b64 message;
	.param .b64 file;
	.param .b32 line;
	.param .b64 function;
	.param .b64 width;
	cvta.global.u64 text, $left_out$why; st.param.b64 [message], text;
	cvta.global.u64 text, $left_out$who; st.param.b64 [file], text;
	cvta.global.u64 text, $left_out${}; st.param.b64 [function], text;
	st.param.b32 [line], 0;
	st.param.b64 [width], 1;
	call __assertfail, (message, file, line, function, width);
	trap;
	}}
)";

// Demangled, and without the module id, which differs from build to build.
std::string lasting_name(const std::string& symbol) {
  std::string name = demangle(symbol).value_or(symbol);
  for (std::size_t at = 0; (at = name.find("_INTERNAL_")) != std::string::npos;)
    name.erase(at, std::min(name.find("::", at), name.size() - 2) + 2 - at);
  return name;
}

std::string text_variable(std::string_view name, std::string_view text) {
  return fmt::format(".global .align 1 .b8 $left_out${}[{}] = {{{}}};\n", name, text.size() + 1,
                     byte_list(text, ", "));
}

}  // namespace

std::function<bool(std::string_view)> kernel_filter(const KernelChoice& choice) {
  if (choice.pattern) {
    return [&choice](std::string_view kernel) {
      const std::string symbol(kernel);
      return choice.matches(lasting_name(symbol)) || choice.matches(symbol);
    };
  }
  std::set<std::string> names;
  for (const std::string& symbol : choice.names) names.insert(lasting_name(symbol));
  return [names = std::move(names)](std::string_view kernel) {
    return names.contains(lasting_name(std::string(kernel)));
  };
}

Result<std::string> fail_when_launched(std::string_view ptx, const Words& kernels) {
  if (kernels.empty()) return std::string(ptx);
  std::string variables(contains(ptx, ".extern .func __assertfail") ? "" : assert_declaration);
  variables += text_variable("who", "cukiln");
  variables +=
      text_variable("why", "this kernel was left out, since CUKILN_KERNELS does not name it");
  std::size_t done = ptx.find('\n', ptx.find("\n.address_size") + 1) + 1;
  const std::string_view preamble = ptx.substr(0, done);
  std::string rest;
  for (std::size_t index = 0; index < kernels.size(); ++index) {
    const std::size_t head = find_text(ptx, fmt::format(".entry {}(", kernels[index]), done);
    const std::size_t end = ptx.find("\tret;", head);
    if (end == std::string_view::npos) return fail("{} is not in the PTX", kernels[index]);
    rest.append(ptx.substr(done, end - done)).append(fmt::format(failing_body, index));
    done = end;
    variables += text_variable(std::to_string(index),
                               lasting_name(kernels[index]).substr(0, longest_shown_name));
  }
  return fmt::format("{}{}{}{}", preamble, variables, rest, ptx.substr(done));
}

}  // namespace cukiln
