// The page shows the tree's JSON, so both are made here.
#include "base/embed.hpp"
#include "base/file.hpp"
#include "formats/json.hpp"
#include "report/calls_report.hpp"
#include "report/page_frame.hpp"

namespace cukiln {

EMBED_FILE(calls_markup, CUKILN_SOURCE_FOLDER "/web/calls.html")
EMBED_FILE(calls_script, CUKILN_SOURCE_FOLDER "/web/calls.js")

namespace {

constexpr int calls_json_version = 1;

Json place_json(const CallIndex& index, const SourceLine& place) {
  return {{"file", index.texts[place.file]}, {"line", place.line}};
}

Json function_json(const CallIndex& index, const CallNode& node, bool with_symbol) {
  Json json = place_json(index, node.definition);
  json["name"] = index.label_of(node);
  json["plumbing"] = node.is_plumbing != 0;
  if (with_symbol) json["symbol"] = index.symbol_of(node);
  return json;
}

Json call_json(const CallIndex& index, const Call& call) {
  constexpr std::array kinds{"direct",   "constant_pointer", "unknown_pointer",
                             "external", "instruction",      "folded"};
  Json json = place_json(index, call.place);
  json["kind"] = kinds.at(static_cast<std::size_t>(call.kind));
  if (!call.has_callee()) json["name"] = index.texts[call.target];
  if (call.detail != 0) json["templates"] = split(index.texts[call.detail], '\n');
  return json;
}

Json tree_of(const CallIndex& index, const CallsOptions& options, bool with_symbols) {
  std::map<std::uint32_t, std::size_t> numbers;
  std::vector<std::pair<std::uint32_t, unsigned>> order;  // With their depths.
  const auto number_of = [&](std::uint32_t node, unsigned depth) {
    const auto [found, is_new] = numbers.emplace(node, order.size());
    if (is_new) order.emplace_back(node, depth);
    return found->second;
  };
  Json kernels = Json::array();
  for (std::uint32_t node = 0; node < index.nodes.size(); ++node) {
    if (index.nodes[node].is_kernel != 0) kernels.push_back(number_of(node, 0));
  }
  Json functions = Json::array();
  while (functions.size() < order.size()) {
    const auto [number, depth] = order[functions.size()];
    const CallNode& node = index.nodes[number];
    Json function = function_json(index, node, with_symbols);
    Json& calls = function["calls"] = Json::array();
    for (const Call& call : index.calls_of(node)) {
      if (depth >= options.depth || !options.shows(index, node, call)) continue;
      calls.push_back(call_json(index, call));
      if (call.has_callee()) calls.back()["function"] = number_of(call.target, depth + 1);
    }
    functions.push_back(std::move(function));
  }
  Json json{{"version", calls_json_version}, {"kernels", std::move(kernels)}};
  json["functions"] = std::move(functions);
  return json;
}

}  // namespace

std::string tree_json(const CallIndex& index, const CallsOptions& options) {
  return to_text(tree_of(index, options, true)) + "\n";
}

std::string answer_json(const CallIndex& index, const CallsAtLine& answer) {
  Json calls = Json::array();
  for (const std::vector<Call>& overload : answer.overloads) {
    for (const Call& call : overload) {
      Json json = call_json(index, call);
      if (call.has_callee()) {
        json["callee"] = function_json(index, index.nodes[call.target], true);
        Json& instructions = json["instructions"] = Json::array();
        for (const Call& below : instructions_below(index, {call}))
          instructions.push_back(call_json(index, below));
      }
      calls.push_back(std::move(json));
    }
  }
  return to_text({{"version", calls_json_version},
                  {"at", place_json(index, answer.place)},
                  {"calls", std::move(calls)}}) +
         "\n";
}

std::string calls_page(const CallIndex& index, const CallsOptions& options) {
  Json json = tree_of(index, options, false);
  std::map<std::string, std::string> sources;
  for (const Json& function : json["functions"]) {
    sources.emplace(function["file"], "");
    for (const Json& call : function["calls"]) sources.emplace(call["file"], "");
  }
  for (auto& [path, text] : sources) text = read_file(path).value_or("");
  json["sources"] = sources;
  return fill_page(calls_markup(), calls_script(), json);
}

}  // namespace cukiln
