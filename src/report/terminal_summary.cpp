#include "report/terminal_summary.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.hpp"
#include "formats/short_name.hpp"
#include "report/answer.hpp"
#include "report/headline.hpp"
#include "report/prose.hpp"
#include "report/sheet.hpp"

namespace cukiln {
namespace {

constexpr std::size_t figures_width = 38;
constexpr int share_bar_width = 6;
constexpr std::size_t most_rows = 12;
// Smaller rows are not worth a line of the one screen.
constexpr double smallest_share = 0.005;

std::string share_and_bar(double share) {
  return fmt::format("{:>3.0f}% {}", 100 * std::min(share, 9.99), bar_text(share, share_bar_width));
}

// Keeps the start.
std::string cut_to(std::string text, std::size_t width) {
  if (characters(text) <= width) return text;
  while (!text.empty() && characters(text) >= width) {
    while (text.size() > 1 && (text.back() & 0xc0) == 0x80) text.pop_back();
    text.pop_back();
  }
  return text + "…";
}

struct Table {
  const View* view = nullptr;
  std::vector<Row> rows;
  std::size_t shown = 0;
};

class SummaryWriter {
 public:
  SummaryWriter(const Profile& profile, const SummaryOptions& options)
      : profile_(profile),
        options_(options),
        views_(profile),
        answer_(answer_of(profile, views_)) {}

  std::string write() {
    Words opening{printable(readable_name(profile_.title, SpanKind::program, options_.width))};
    for (const std::string& sentence : answer_.opening) add(opening, sentence);
    add_fixes(opening);
    const Words closing = closing_lines();
    std::vector<Table> tables = chosen_tables();
    if (options_.top == 0) {
      const std::size_t used = opening.size() + closing.size() + 3;  // With the heading and prompt.
      share_out(tables, options_.height - std::min(used, options_.height));
    }

    std::string text = join(opening, "\n") + "\n\n";
    text += fmt::format("{:>8} {:<11} {:>8} {:>7}\n", "self", "share", "total", "count");
    for (const Table& table : tables) {
      if (table.shown > 0) text += table.view->title + ":\n";
      for (std::size_t i = 0; i < table.shown; ++i) text += line_of(*table.view, table.rows[i]);
    }
    return closing.empty() ? text : text + join(closing, "\n") + "\n";
  }

 private:
  void add(Words& lines, std::string_view sentence) const {
    for (std::string& line : wrapped(sentence, options_.width, 2)) lines.push_back(std::move(line));
  }

  void add_fixes(Words& lines) const {
    const std::vector<Fix>& fixes = answer_.fixes;
    const std::string indent(4, ' ');
    if (!fixes.empty())
      lines.insert(lines.end(), {"", "fixes, by the time that each alone would save:"});
    for (std::size_t i = 0; i < fixes.size(); ++i) {
      if (options_.top > 0 ? i == options_.top : i > 0 && lines.size() + 4 > options_.height / 2) {
        lines.push_back(fmt::format("{}{} more with --top.", indent, fixes.size() - i));
        break;
      }
      const Fix& fix = fixes[i];
      lines.push_back(
          fmt::format("{:>8} {} {}", fix.saving, share_and_bar(fix.share), printable(fix.where)));
      for (const std::string& line : wrapped(fix.text, options_.width - indent.size()))
        lines.push_back(indent + line);
      if (!fix.code.empty()) lines.push_back(indent + indent + printable(fix.code));
    }
  }

  [[nodiscard]] Words closing_lines() const {
    const Words& all = answer_.remarks;
    Words lines(all.empty() && answer_.accounting.empty() ? 0 : 1);
    if (!answer_.accounting.empty()) add(lines, "Accounting: " + join(answer_.accounting, " "));
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (options_.top == 0 && lines.size() > options_.height / 4) {
        lines.push_back(fmt::format("{} more remarks with --top.", all.size() - i));
        break;
      }
      add(lines, all[i]);
    }
    return lines;
  }

  // A stage's self time is only what its detail leaves over.
  [[nodiscard]] Nanoseconds weight(const Row& row) const {
    return options_.by_total || row.kind == SpanKind::stage ? row.total : row.self;
  }

  [[nodiscard]] std::vector<Table> chosen_tables() const {
    std::vector<Table> tables;
    for (const View& view : views_.all()) {
      if (options_.views.empty() ? !is_usual(view, views_) : !has_word(options_.views, view.key))
        continue;
      Table& table = tables.emplace_back(Table{&view, view.rows});
      std::stable_sort(table.rows.begin(), table.rows.end(),
                       [&](const Row& a, const Row& b) { return weight(a) > weight(b); });
      table.shown = std::min(options_.top, table.rows.size());
    }
    return tables;
  }

  // Each line goes to the table whose next row is largest, with a head start for short tables.
  void share_out(std::vector<Table>& tables, std::size_t lines) const {
    const bool takes_all = !options_.views.empty();
    for (;;) {
      Table* best = nullptr;
      double best_claim = -1;
      for (Table& table : tables) {
        if (table.shown == table.rows.size() || lines < (table.shown == 0 ? 2U : 1U)) continue;
        const double seconds = to_seconds(weight(table.rows[table.shown]));
        // What the user wrote is what the user can change.
        const bool is_own =
            is_one_of(table.view->key, {"lines", "includes", "parameters", "kernels"});
        const double claim =
            (is_own ? 6 : 1) * seconds / static_cast<double>((table.shown + 1) * (table.shown + 1));
        const bool is_worth_it =
            takes_all || (table.shown < most_rows &&
                          (table.shown == 0 ? 100 : 1) * seconds >=
                              smallest_share * (profile_.total_seconds -
                                                profile_.unattributed_seconds.value_or(0)));
        if (is_worth_it && claim > best_claim) {
          best = &table;
          best_claim = claim;
        }
      }
      if (best == nullptr) return;
      lines -= best->shown++ == 0 ? 2 : 1;
    }
  }

  [[nodiscard]] std::string resources_of(const Row& row) const {
    std::optional<double> cpu;
    std::optional<std::uint64_t> memory;
    for (const StageRun& stage : profile_.stages) {
      if (row.kind != SpanKind::stage || stage.name != row.name) continue;
      if (stage.cpu_seconds) cpu = cpu.value_or(0) + *stage.cpu_seconds;
      memory = std::max(memory, stage.peak_memory);
    }
    return (cpu ? fmt::format("  CPU {}", format_seconds(*cpu)) : "") +
           (memory ? fmt::format(", peak {}", format_size(*memory)) : "");
  }

  // What stands after the name.
  [[nodiscard]] std::string comment_on(const View& view, const Row& row) const {
    if (row.kind == SpanKind::stage) return resources_of(row);
    if (row.sampled && row.kind == SpanKind::pass) return "  (sampled)";
    if (!row.detail.empty()) return fmt::format("  {}", row.detail);
    const bool shows_origin = is_one_of(view.key, {"includes", "headers"}) && !row.origin.empty();
    return shows_origin ? fmt::format("  from {}", base_name(row.origin)) : "";
  }

  [[nodiscard]] std::string line_of(const View& view, const Row& row) const {
    const std::size_t room =
        std::max<std::size_t>(options_.width, figures_width + 22) - figures_width - 1;
    const std::string comment = printable(comment_on(view, row));
    // A line's text says more than its folder.
    const std::size_t least = view.key == "lines" ? characters(base_name(row.name)) + 2 : room / 2;
    const std::string name = printable(
        options_.full_names ? full_name(row.name)
                            : row_label(row, std::max(std::min(least, room - 2),
                                                      room - std::min(room, characters(comment)))));
    const double share = view.whole > 0 && row.kind != SpanKind::overhead
                             ? to_seconds(weight(row)) / to_seconds(view.whole)
                             : -1;
    return fmt::format("{:>8} {:<11} {:>8} {:>7}  {}\n", format_seconds(to_seconds(row.self)),
                       share < 0 ? "" : share_and_bar(share), format_seconds(to_seconds(row.total)),
                       row.count,
                       options_.full_names ? name + comment : cut_to(name + comment, room));
  }

  const Profile& profile_;
  const SummaryOptions& options_;
  Views views_;
  ProfileAnswer answer_;
};

}  // namespace

std::string terminal_summary(const Profile& profile, const SummaryOptions& options) {
  return SummaryWriter(profile, options).write();
}

void fit_to_terminal(SummaryOptions& options) {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return;
  options.width = std::clamp<std::size_t>(size.ws_col, 60, 200);
  options.height = std::clamp<std::size_t>(size.ws_row, 24, 60);
}

}  // namespace cukiln
