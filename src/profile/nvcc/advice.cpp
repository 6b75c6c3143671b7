#include "profile/nvcc/advice.hpp"

#include <map>

#include "formats/short_name.hpp"
#include "profile/nvcc/compile_record.hpp"
#include "profile/views.hpp"

namespace cukiln {
namespace {

struct LineCost {
  double seconds = 0;
  const Span* longest = nullptr;
};

// What a line's instantiations cost in cicc, with their share of the code that is made from them.
std::map<TextId, LineCost> line_costs(const StageMeasurement& cicc) {
  std::map<TextId, LineCost> lines;
  std::vector<TextId> origins;
  double after_headers = 0;
  const Nanoseconds headers_end = [&] {
    Nanoseconds end = 0;
    for (const Span& span : cicc.spans)
      end = span.kind == SpanKind::header ? std::max(end, span.end()) : end;
    return end;
  }();
  for (const Span& span : cicc.spans) {
    const TextId origin = origins.emplace_back(
        span.origin != 0 || span.parent == no_parent ? span.origin : origins[span.parent]);
    if (span.kind != SpanKind::instantiation && origin == 0) continue;
    if (span.start >= headers_end || origin != 0) after_headers += to_seconds(span.self);
    if (origin == 0) continue;
    LineCost& line = lines[origin];
    line.seconds += to_seconds(span.self);
    if (line.longest == nullptr || span.duration > line.longest->duration) line.longest = &span;
  }
  // A kernel can be slow to optimise for reasons of its own, so the share is at most the usual one.
  constexpr double most_code_per_instantiation = 1.0;
  const double scale =
      std::min((cicc.untraced_seconds() - header_seconds(cicc)) / std::max(after_headers, 1e-9),
               1 + most_code_per_instantiation);
  for (auto& [origin, line] : lines) line.seconds *= scale;
  return lines;
}

}  // namespace

double untraced_seconds(const Measurements& stages) {
  double sum = 0;
  for (const StageMeasurement& one : stages) sum += one.untraced_seconds();
  return sum;
}

bool is_worth_advice(double seconds, const Measurements& stages) {
  return seconds >= std::max(0.2, 0.1 * untraced_seconds(stages));
}

double header_seconds(const StageMeasurement& front_end) {
  Nanoseconds sum = 0;
  Nanoseconds covered_until = 0;
  for (const Span& span : front_end.spans) {
    if (span.kind == SpanKind::header && span.start >= covered_until) {
      sum += span.duration;
      covered_until = span.end();
    }
    if (span.kind == SpanKind::wait && span.start < covered_until) sum -= span.duration;
  }
  return to_seconds(sum) * front_end.cpu_share();
}

bool feeds(const Stage& earlier, const Stage& later) {
  return std::any_of(earlier.outputs.begin(), earlier.outputs.end(),
                     [&](const std::string& file) { return has_word(later.inputs, file); });
}

std::vector<Advice> advise_on_architectures(const Measurements& stages) {
  std::map<std::string, double> costs;
  for (const StageMeasurement& cicc : stages) {
    if (cicc.stage.kind != StageKind::device_front_end) continue;
    double& cost = costs[target_of(cicc.stage)];
    cost += cicc.untraced_seconds();
    for (const StageMeasurement& other : stages) {
      const bool is_its_own = other.stage.kind == StageKind::assemble
                                  ? feeds(cicc.stage, other.stage)
                                  : feeds(other.stage, cicc.stage);
      cost += is_its_own ? other.untraced_seconds() : 0;
    }
  }
  const auto costliest = std::max_element(
      costs.begin(), costs.end(), [](const auto& a, const auto& b) { return a.second < b.second; });
  if (costs.size() < 2 || !is_worth_advice(costliest->second, stages)) return {};
  const auto& [target, cost] = *costliest;
  return {
      {"architecture",
       fmt::format("{} is one of {} architectures, and adds {:.1f} s ({:.0f}%) to the build. While "
                   "you iterate, compile only for the GPU that you have.",
                   target, costs.size(), cost, 100 * cost / (untraced_seconds(stages) - cost)),
       cost}};
}

std::vector<Advice> advise_on_calls(const Measurements& stages) {
  struct Call {
    double seconds = 0;
    std::string name;
  };
  std::map<std::string, Call> calls;  // By place, over all architectures.
  for (const StageMeasurement& cicc : stages) {
    if (cicc.stage.kind != StageKind::device_front_end) continue;
    for (const auto& [origin, line] : line_costs(cicc)) {
      Call& call = calls[std::string(cicc.texts[origin])];
      call = {call.seconds + line.seconds,
              readable_name(cicc.texts[line.longest->subject()], SpanKind::instantiation, 40)};
    }
  }
  std::vector<Advice> advice;
  for (const auto& [place, call] : calls) {
    if (!is_worth_advice(call.seconds, stages)) continue;
    advice.push_back({"call",
                      fmt::format("{} at {} costs {:.1f} s in cicc. Move it to a file that changes "
                                  "less often.",
                                  call.name, base_name(place), call.seconds),
                      call.seconds});
  }
  return advice;
}

}  // namespace cukiln
