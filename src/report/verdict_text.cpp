#include "report/verdict_text.hpp"

#include "report/prose.hpp"
#include "report/trace_report.hpp"

namespace cukiln {
namespace {

constexpr std::size_t line_width = 100;
constexpr std::size_t findings_shown = 3;
constexpr std::size_t waits_shown = 2;
constexpr double least_wait_shown = 0.01;

std::string shape_text(const Json& verdict) {
  const std::string blocks = counted(verdict["gpu"]["blocks"], "block");
  return verdict["threads"] == 0 ? blocks : blocks + " of " + counted(verdict["threads"], "thread");
}

std::string gpu_text(const Json& gpu) {
  if (gpu["idle"].is_null())
    return fmt::format("{} traced, on {}", counted(gpu["blocks_traced"], "block"),
                       counted(gpu["sms_used"], "SM"));
  return fmt::format("{:.2f} waves of {} × {}; idle {}; busiest SM {:.2f}× the mean",
                     gpu["waves"].get<double>(), counted(gpu["sms"], "SM"),
                     counted(gpu["resident_blocks"], "block"), percent_text(gpu["idle"]),
                     gpu["imbalance"].get<double>());
}

std::string cost_text(const Json& cost) {
  std::string text = "cost not measured: that takes a launch without probes too";
  if (!cost["slowdown"].is_null()) {
    text = fmt::format("{:+.1f}% ({} against {}{})", 100 * cost["slowdown"].get<double>(),
                       kernel_time_text(cost["probed_ns"]), kernel_time_text(cost["plain_ns"]),
                       cost["cold"] == true ? ", in a cold first launch" : "");
  }
  const Words changes = cost["changes"];
  if (changes.empty() && cost["plain"]["registers"] == 0) return text;
  return text + "; " + (changes.empty() ? "same registers and spills" : join(changes, ", "));
}

// With a hanging indent.
std::string paragraph(const std::string& lead, const std::string& text) {
  const std::string indent(lead.size() + 1, ' ');
  return lead + " " + join(wrapped(text, line_width - indent.size()), "\n" + indent) + "\n";
}

Sheet roles_sheet(const Json& verdict) {
  Sheet sheet{"", {"working", "warps", "role", "before/in/after loop", "waiting"}, 2};
  for (const Json& role : verdict["roles"]) {
    Words waits;
    for (const Json& wait : role["waits"]) {
      if (waits.size() < waits_shown && wait["share"] >= least_wait_shown)
        waits.push_back(percent_text(wait["share"]) + " " + wait["name"].get<std::string>());
    }
    const Json& loop = role["main_loop"];
    sheet.bars.push_back(role["working"]);
    sheet.rows.push_back(
        {percent_text(role["working"]), to_text(role["warps"]), role["name"],
         loop.is_null() ? ""
                        : fmt::format("{} / {} / {}", percent_text(loop["before"]),
                                      percent_text(loop["share"]), percent_text(loop["after"])),
         join(waits, "; ")});
  }
  return without_empty_columns(std::move(sheet));
}

std::string verdict_text(const Json& summary, const Json& verdict) {
  const std::string label = printable(kernel_label(summary, verdict));
  std::string text = (label.empty() ? "" : label + ": ") + launch_text_of(verdict) + "\n";
  const auto add = [&](const std::string& subject, const std::string& share,
                       const std::string& words) {
    text += paragraph(fmt::format("  {:<9} {:>4} ", subject, share), words);
  };
  for (std::size_t i = 0; i < std::min(verdict["findings"].size(), findings_shown); ++i) {
    const Json& finding = verdict["findings"][i];
    std::string words = finding["text"];
    if (const std::string remedy = finding["remedy"]; !remedy.empty()) words += " " + remedy;
    add(finding["kind"], percent_text(finding["share"]), words);
  }
  for (const Json& caveat : verdict["caveats"]) add("caveat", "", caveat);
  if (const Sheet roles = roles_sheet(verdict); !roles.rows.empty())
    text += join(sheet_lines(roles, roles.rows.size()), "\n") + "\n";
  for (const auto& [subject, words] : verdict_facts(verdict))
    text += paragraph(fmt::format("  {:<8}", subject + ":"), words);
  return text;
}

}  // namespace

std::string launch_text_of(const Json& verdict) {
  std::string text = kernel_time_text(verdict["duration_ns"]) + ", " + shape_text(verdict);
  if (verdict["launches"] != 1)
    text += fmt::format(", the median of {} launches", to_text(verdict["launches"]));
  return text;
}

std::vector<std::array<std::string, 2>> verdict_facts(const Json& verdict) {
  std::vector<std::array<std::string, 2>> facts;
  if (verdict["idle_warps"] != 0)
    facts.push_back({"Idle", counted(verdict["idle_warps"], "warp") + ", left out of the shares"});
  facts.push_back({"GPU", gpu_text(verdict["gpu"])});
  if (!verdict["stalls"].is_null())
    facts.push_back({"Stalls", shares_text(verdict["stalls"]["reasons"])});
  if (!verdict["cost"].is_null()) facts.push_back({"Probes", cost_text(verdict["cost"])});
  return facts;
}

Sheet kernels_sheet(const Json& summary) {
  Sheet sheet{"kernels (share of the traced launches' time)",
              {"share", "launch", "launches", "blocks", "first finding", "kernel"},
              4};
  if (summary["verdicts"].size() < 2) return sheet;
  for (const Json& verdict : summary["verdicts"]) {
    const Json& findings = verdict["findings"];
    sheet.bars.push_back(verdict["share"]);
    sheet.rows.push_back({percent_text(verdict["share"]), kernel_time_text(verdict["duration_ns"]),
                          to_text(verdict["launches"]), to_text(verdict["gpu"]["blocks"]),
                          findings.empty() ? ""
                                           : findings[0]["kind"].get<std::string>() + " " +
                                                 percent_text(findings[0]["share"]),
                          kernel_label(summary, verdict)});
  }
  return without_empty_columns(std::move(sheet));
}

std::string verdicts_text(const Json& summary, std::size_t top) {
  std::string text = sheet_text(kernels_sheet(summary), top);
  if (!text.empty()) text = text.substr(1) + "\n";
  for (std::size_t i = 0; i < std::min(top, summary["verdicts"].size()); ++i)
    text += verdict_text(summary, summary["verdicts"][i]) + "\n";
  return text;
}

}  // namespace cukiln
