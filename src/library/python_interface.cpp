// What python/cukiln/_library.py calls through ctypes, which releases the GIL and suits every
// Python. It is no public interface.
#include <variant>

#include "cukiln/kernel.hpp"
#include "formats/json.hpp"
#include "library/boundary.hpp"

namespace cukiln {
namespace {

// Python holds each one until it calls cukiln_free.
struct Reply {
  std::string text{};  // The value, or the error.
  bool failed = false;
  std::variant<std::monostate, KernelCompiler, Artifacts, Kernel> object{};
};

Reply reply_with(std::string_view text) { return {std::string(text)}; }

template <class Object>
Reply reply_holding(Object object) {
  return {.object = std::move(object)};
}

Reply ask_compiler(const KernelCompiler& compiler, std::string_view question, const Json& value) {
  if (question == "generics") return reply_holding(compiler.generics(value));
  if (question == "strides") return reply_holding(compiler.strides(value));
  if (question == "target") return reply_holding(compiler.target(value));
  if (question == "options") return reply_holding(compiler.options(value));
  if (question == "opt_level") return reply_holding(compiler.opt_level(value));
  if (question == "compile") return reply_holding(*compiler.compile());
  if (question == "load") return reply_holding(*Kernel::load(compiler));
  return reply_with(
      *(question == "l1_cache_key" ? compiler.l1_cache_key() : compiler.l2_cache_key()));
}

Reply ask_artifacts(const Artifacts& artifacts, std::string_view question) {
  if (question == "is_tile") return reply_with(to_text(artifacts.is_tile()));
  if (question == "log") return reply_with(artifacts.log());
  if (question == "ir_text") return reply_with(*artifacts.ir_text());
  if (question == "bytecode") return reply_with(*artifacts.bytecode());
  if (question == "ptx") return reply_with(*artifacts.ptx());
  if (question == "cubin") return reply_with(*artifacts.cubin());
  if (question == "lowered_name") return reply_with(*artifacts.lowered_name());
  if (question == "bytecode_version") {
    const BytecodeVersion version = *artifacts.bytecode_version();
    return reply_with(to_text({version.major, version.minor, version.tag}));
  }
  const Resources used = *artifacts.resources();
  const auto known = [](const std::optional<std::uint32_t>& bytes) {
    return bytes ? Json(*bytes) : Json();
  };
  return reply_with(to_text({used.registers, used.shared_bytes, used.stack_bytes,
                             known(used.spill_store_bytes), known(used.spill_load_bytes)}));
}

Reply launch_from_python(const Kernel& kernel, const Json& value) {
  const auto extent = [&](const char* name) {
    return Extent3{value.at(name).at(0), value.at(name).at(1), value.at(name).at(2)};
  };
  const auto pointer = [](std::uintptr_t address) { return std::bit_cast<void*>(address); };
  std::vector<const void*> values;
  for (const Json& address : value.at("addresses")) values.push_back(pointer(address));
  const std::vector<std::size_t> sizes = value.at("sizes");
  *kernel.launch_with(
      {extent("grid"), extent("block"), value.at("shared_bytes"), pointer(value.at("stream"))},
      values.data(), sizes.data(), sizes.size());
  return {};
}

Reply ask_library(std::string_view question, const Json& value, std::string_view data) {
  if (question == "from_source") return reply_holding(KernelCompiler(std::string(data), value));
  if (question == "from_bytecode")
    return reply_holding(KernelCompiler::from_bytecode(std::string(data), value));
  if (question == "from_file")
    return reply_holding(KernelCompiler::from_file(std::string(data), value));
  if (question == "fingerprint") return reply_with(*tileiras_fingerprint());
  if (question == "l2_key")
    return reply_with(l2_key(data, {value.at(0), value.at(1), value.at(2)},
                             value.at(3).get<std::string>(), value.at(4),
                             value.at(5).get<std::string>()));
  if (question == "clear_memory") clear_memory();
  if (question == "tool_folder") set_extra_tool_folder(std::string(data));
  const Stats counts = stats();
  return reply_with(
      to_text({counts.memory_hits, counts.store_hits, counts.misses, backend_compile_count()}));
}

}  // namespace

extern "C" {

CUKILN_EXPORT void* cukiln_ask(const void* subject, const char* question, const char* json,
                               const char* data, std::size_t size) {
  auto reply = std::make_unique<Reply>();
  try {
    const Json value = Json::parse(json);
    const auto* object = subject == nullptr ? nullptr : &static_cast<const Reply*>(subject)->object;
    if (const auto* compiler = std::get_if<KernelCompiler>(object)) {
      *reply = ask_compiler(*compiler, question, value);
    } else if (const auto* artifacts = std::get_if<Artifacts>(object)) {
      *reply = ask_artifacts(*artifacts, question);
    } else if (const auto* kernel = std::get_if<Kernel>(object)) {
      *reply = launch_from_python(*kernel, value);
    } else {
      *reply = ask_library(question, value, {data, size});
    }
  } catch (const std::exception& error) {
    *reply = {error.what(), true};
  }
  return reply.release();
}

// Whether it failed.
CUKILN_EXPORT bool cukiln_read(const void* reply, const char** text, std::size_t* size) {
  const auto& [content, failed, object] = *static_cast<const Reply*>(reply);
  *text = content.data();
  *size = content.size();
  return failed;
}

CUKILN_EXPORT void cukiln_free(void* reply) { delete static_cast<Reply*>(reply); }
}

}  // namespace cukiln
