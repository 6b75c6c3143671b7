// Feeds every parser that cukiln has. The input's first byte chooses which.
#include "accelerate/snapshot/macro_table.hpp"
#include "accelerate/snapshot/neutral_names.hpp"
#include "accelerate/snapshot/source_prefix.hpp"
#include "accelerate/templates/forwarder.hpp"
#include "accelerate/templates/header_index.hpp"
#include "accelerate/templates/linked_ptx.hpp"
#include "accelerate/templates/module_state.hpp"
#include "accelerate/templates/weak_definitions.hpp"
#include "accelerate/verify.hpp"
#include "formats/mangled_name.hpp"
#include "formats/preprocessed.hpp"
#include "formats/ptx.hpp"
#include "store/entry.hpp"

namespace cukiln {
namespace {

void read_kernel(std::string_view code) {
  const std::string tail = "# 1 \"k.cu\" 2\n" + std::string(code);
  const std::vector<Token> tokens = code_tokens(tail).value_or(std::vector<Token>{});
  if (const auto outline = outline_tail(tokens)) {
    (void)Forwarders("", outline->must_be_new).kernel_tail(tail, find_call_sites(tokens, *outline));
  }
  index_headers(code);
  with_weak_definitions(code);
}

void parse(char choice, std::string_view text) {
  switch (choice) {
    case 'k':
      return read_kernel(text);
    case 's':
      split_source(text);
      repeat_poison_pragmas(text);
      return;
    case 'i':
      split_preprocessed(text);
      located_lines(text);
      make_macro_replay(text, text);
      return;
    case 'p':
      if (auto plan = parse_plan(text)) confine_to("/t", *plan);
      return;
    case 'x':
      finish_linked_ptx(text, text.substr(0, text.size() / 2), text);
      change_debug_strings(
          text, "a", [](std::string_view name) { return replace_module_id(name, "a", "bc"); });
      compare_device_code(text, "");
      return;
    case 'm':
      check_no_state(text, "f");
      mentions_forwarder_position(text);
      template_arguments(text);
      return;
    case 'a':
      // Option files would make the fuzzer open paths of its own invention.
      if (!contains(text, "opt")) NvccArguments::read(split(text, ' '), {});
      return;
    default:
      Dependencies::decode(text);
      HeaderIndex::decode(text);
      unpack_entry({}, text);
  }
}

}  // namespace
}  // namespace cukiln

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  if (size > 0) cukiln::parse(data[0], {data + 1, size - 1});
  return 0;
}
