#include "profile/python/pass_samples.hpp"

#include "base/codec.hpp"
#include "formats/mangled_name.hpp"
#include "formats/short_name.hpp"
#include "formats/symbol_table.hpp"
#include "hook/gather/protocol.hpp"

namespace cukiln {

std::string pass_run_by(std::string_view demangled) {
  const std::string function = template_family(demangled);
  const std::size_t last = function.rfind("::");
  if (last == std::string::npos) return "";
  const std::string_view method = std::string_view(function).substr(last + 2);
  std::string pass = function.substr(0, last);
  if (pass.ends_with("PassModel") && method.starts_with("run")) {
    const Words arguments = template_arguments(demangled).value_or(Words{});
    pass = arguments.size() > 1 ? template_family(arguments[1]) : "";
  } else if (!(method == "run" && pass.ends_with("Pass")) &&
             !is_one_of(method,
                        {"runOnFunction", "runOnMachineFunction", "runOnModule", "runOnLoop"})) {
    return "";
  }
  pass.erase(0, pass.rfind(':') + 1);
  const bool runs_others =
      contains(pass, "Manager") || contains(pass, "Adaptor") ||
      is_one_of(pass, {"ModuleInlinerWrapperPass", "DevirtSCCRepeatedPass", "MachineFunctionPass"});
  return runs_others ? "" : pass;
}

Result<PassSamples> PassSamples::read(std::string_view records, const std::string& library) {
  std::vector<std::pair<Nanoseconds, std::vector<std::uint64_t>>> stacks;
  std::map<std::uint64_t, std::string> names;
  for (Decoder decoder(records); decoder.has_more();) {
    const auto head = decoder.get<gather::Sample>();
    std::vector<std::uint64_t>& frames = stacks.emplace_back(head.time, 0).second;
    // A return address may be past the end of a function whose last act is a call.
    while (frames.size() < head.depth && decoder.has_more())
      names[frames.emplace_back(decoder.get<std::uint64_t>() - 1)];
  }
  TRY(name_addresses(library, names));
  for (auto& [address, name] : names) name = pass_run_by(full_name(name));
  PassSamples samples;
  for (const auto& [time, frames] : stacks) {
    const auto innermost = std::find_if(frames.begin(), frames.end(),
                                        [&](std::uint64_t frame) { return !names[frame].empty(); });
    samples.passes_[time] = innermost == frames.end() ? "" : names[*innermost];
  }
  return samples;
}

void PassSamples::add_spans(Nanoseconds begin, Nanoseconds end, TextTable& texts,
                            std::vector<Span>& spans) const {
  TextId previous = 0;
  for (auto sample = passes_.upper_bound(begin); sample != passes_.end() && sample->first <= end;
       ++sample) {
    const TextId name = texts.add(sample->second);
    if (name != 0 && name != previous)
      spans.push_back({.start = begin, .name = name, .kind = SpanKind::pass, .sampled = true});
    if (name != 0) spans.back().duration = sample->first - spans.back().start;
    previous = name;
    begin = sample->first;
  }
}

bool PassSamples::names_nothing() const {
  return std::all_of(passes_.begin(), passes_.end(),
                     [](const auto& one) { return one.second.empty(); });
}

}  // namespace cukiln
