#include "ways/snapshot/warm.hpp"

#include "base/wire.hpp"
#include "formats/module_id.hpp"
#include "formats/ptx_layout.hpp"
#include "kernels/cicc_halves.hpp"
#include "prefix/rehearsal.hpp"
#include "resident/residents.hpp"
#include "ways/snapshot/front_end.hpp"
#include "ways/snapshot/neutral_names.hpp"
#include "ways/snapshot/template_making.hpp"

namespace cukiln {
namespace {

using Layout = WarmRecord::Layout;

constexpr std::uint32_t most_vain_rehearsals = 2;
// A cold run's wall time has its snapshot's start in it, and so says less than its own time.
constexpr double patience_with_cold = 3;

constexpr const char* uncertain_order =
    "the order of the code's variables or functions might not be nvcc's";

// Beside the bitcode, for the back end.
struct Origin {
  Digest root;
  WarmRecord record;
  bool has_same_calls = false;
  Words aligned_externs{};
  static auto fields(auto& self) {
    return std::tie(self.root, self.record, self.has_same_calls, self.aligned_externs);
  }
};

std::string origin_file(const Stage& stage, bool is_warm) {
  return stage.outputs.front() + (is_warm ? ".warm" : ".cold");
}

Digest digest_of_calls(Tokens tokens) {
  KeyBuilder calls("calls");
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at].kind == TokenKind::name &&
        is_one_of(token_at(tokens, at + 1).text, {"(", "<", "{"}))
      calls.add(spell(with_arguments(tokens, at)));
  }
  return calls.key();
}

tl::unexpected<Error> give_up(const Means& means, const Digest& root, const Digest& cut,
                              const std::string& why) {
  change_warm_record(means, root, cut, [&](WarmRecord& record) {
    stop_warm_snapshot(means.store, record);
    record.vain_rehearsals = most_vain_rehearsals;
    record.refusal = why;
  });
  return decline(because::source, "{}", why);
}

}  // namespace

WarmSnapshots::WarmSnapshots(const StageJob& job, const Snapshot& snapshot, const Prefix& source,
                             const std::vector<Digest>& keys)
    : job_(job),
      snapshot_(snapshot),
      source_(source),
      keys_(keys),
      back_end_(back_end_after(job)) {}

Result<Products> WarmSnapshots::run() {
  Result<Products> products = decline(because::not_applicable);
  if (back_end_ == nullptr) return products;
  const auto records = read_warm_records(job_.store, snapshot_.root());
  if (records.empty()) return products;
  const auto running = resident_addresses(job_.store);
  bool has_longer_record = false;
  for (std::size_t cut = keys_.size(); cut-- > 0;) {
    const auto record = std::find_if(records.begin(), records.end(),
                                     [&](const WarmRecord& one) { return one.cut == keys_[cut]; });
    if (record == records.end()) continue;
    const bool is_ready = running.contains(record->resident.hex());
    if (!record->cold_had_messages && (is_ready || (running.contains(record->rehearsing.hex()) &&
                                                    !record->cold_kernels.empty()))) {
      may_order_ = false;
      return run_at(cut, *record, is_ready);
    }
    if (!record->refusal.empty() && !has_longer_record)
      products = decline(because::source, "{}", record->refusal);
    has_longer_record = true;
  }
  return products;
}

Result<Products> WarmSnapshots::run_at(std::size_t cut, WarmRecord record, bool is_ready) {
  const auto [head, tail] = source_.cut(cut);
  const auto library = find_library_names(job_.store, record.cut);
  if (!library) {
    stop_warm_snapshot(job_.store, record);
    return tl::unexpected(library.error());
  }
  const TailCode code = TRY(TailCode::read(tail));
  TRY(check_harmless(*library, code));
  const Digest calls = digest_of_calls(code.tokens);
  if (record.cold_layout == Layout::mixed ||
      (record.cold_layout == Layout::follows_calls && calls != record.cold_calls))
    return decline(because::source, "{}", uncertain_order);
  if (!is_ready) record = TRY(finish_warming(job_, order_for(cut), record, *library));
  const bool has_cold_id = record.lacks_module_id && !holds_process_id(record.cold_module_id) &&
                           record.cold_outline == digest_of_outline(code);
  const Declaration* first = record.lacks_module_id && !has_cold_id
                                 ? TRY(find_first_definition(code.declarations))
                                 : nullptr;
  ResidentCompiler resident = warm_resident(job_, snapshot_, record.resident, head);
  resident.may_start = false;
  resident.keeps_standby = true;
  auto products = snapshot_.run(job_, resident, source_.main_file(), after_gate(tail));
  if (products ? products->has_own_messages : products.error().is_rejection()) {
    cut_with_messages_ = record.cut;
    return decline(because::messages, "the front end has messages");
  }
  if (!products) return tl::unexpected(products.error());
  if (has_new_library_kernel(*library, kernel_symbols(products->content_of(neutral_stub)),
                             record.lasting_kernels))
    return give_up(job_, snapshot_.root(), record.cut, library_kernel_refusal);
  if (has_cold_id) products->files.push_back({corrected_module_id, record.cold_module_id});
  if (const auto corrected = first == nullptr ? Result<>() : correct_module_id(*first, *products);
      !corrected)
    return give_up(job_, snapshot_.root(), record.cut, corrected.error().message);
  TRY(write_file(origin_file(job_.stage, true),
                 wire::encode(Origin{snapshot_.root(), record, calls == record.cold_calls,
                                     library->aligned_externs})));
  job_.findings.reused("template");
  renew_if_stale(cut, record, products->cpu_seconds);
  if (may_give_templates(job_, record, *products))
    order_compiled_templates(job_, order_for(cut), record, *products);
  return static_cast<Products&&>(*products);
}

void WarmSnapshots::renew_if_stale(std::size_t cut, const WarmRecord& record, double seconds) {
  if (!saved_too_little(job_.settings, record, seconds)) {
    if (record.vain_rehearsals > 0)
      change_warm_record(job_, snapshot_.root(), record.cut,
                         [](WarmRecord& now) { now.vain_rehearsals = 0; });
  } else if (record.vain_rehearsals < most_vain_rehearsals) {
    may_order_ = true;
    order(cut);
  } else {
    give_up(job_, snapshot_.root(), record.cut, "the code's instantiations are new each time");
  }
}

void WarmSnapshots::while_cold(std::size_t cut, double seconds) {
  if (seconds > patience_with_cold * job_.settings.template_seconds) order(cut);
}

void WarmSnapshots::after_cold(std::size_t cut, const SnapshotProducts& products) {
  if (cut_with_messages_ && !products.has_own_messages)
    give_up(job_, snapshot_.root(), *cut_with_messages_,
            "the code had messages only after its rehearsal");
  if (back_end_ == nullptr || (may_order_ && products.cpu_seconds < job_.settings.template_seconds))
    return;
  const auto code = TailCode::read(source_.cut(cut).tail);
  WarmRecord now;
  change_warm_record(job_, snapshot_.root(), keys_[cut], [&](WarmRecord& record) {
    record.cold_outline = code ? digest_of_outline(*code) : Digest{};
    record.cold_module_id = true_module_id(products);
    record.cold_seconds = products.cpu_seconds;
    record.cold_order = {};  // Until its back end has run.
    record.cold_calls = code ? digest_of_calls(code->tokens) : Digest{};
    record.cold_had_messages = products.has_own_messages;
    now = record;
  });
  std::ignore = write_file(origin_file(job_.stage, false),
                           wire::encode(Origin{snapshot_.root(), {keys_[cut]}}));
  order(cut);
  if (may_give_templates(job_, now, products))
    order_compiled_templates(job_, order_for(cut), now, products);
}

void WarmSnapshots::order(std::size_t cut) {
  if (back_end_ == nullptr || !std::exchange(may_order_, false) || job_.store.has_other_compiles())
    return;
  for (const WarmRecord& record : read_warm_records(job_.store, snapshot_.root())) {
    if (record.cut == keys_[cut] &&
        (record.cold_had_messages || record.cold_layout == Layout::mixed ||
         record.vain_rehearsals >= most_vain_rehearsals))
      return;
  }
  if (const auto can = TailCode::read(source_.cut(cut).tail).and_then(check_can_rehearse); !can) {
    job_.findings.note("no warm snapshot", can.error());
    return;
  }
  order_idle_work(job_, front_end_snapshot_way, keys_[cut], wire::encode(order_for(cut)));
}

WarmOrder WarmSnapshots::order_for(std::size_t cut) const {
  const auto [head, tail] = source_.cut(cut);
  return {snapshot_, keys_[cut], std::string(head), std::string(tail),
          back_half_flags(back_end_->command)};
}

bool is_from_warm_snapshot(const Stage& stage) { return path_exists(origin_file(stage, true)); }

Result<> check_order(const Means& means, const Stage& stage, std::string_view ptx) {
  const bool is_warm = is_from_warm_snapshot(stage);
  const auto noted = read_file(origin_file(stage, is_warm));
  if (!noted && !is_warm) return {};
  const auto [root, record, has_same_calls, aligned_externs] =
      wire::decode<Origin>(TRY(noted)).value();
  const PtxLayout layout = PtxLayout::read(ptx);
  if (!is_warm) {
    change_warm_record(means, root, record.cut, [&](WarmRecord& now) {
      now.cold_kernels = layout.kernels;
      now.cold_order = layout.order;
      now.cold_layout =
          layout.kernels_own_variables > 0 && layout.has_statics_of_functions ? Layout::mixed
          : layout.has_more_in_order || layout.has_statics_of_functions ? Layout::follows_calls
                                                                        : Layout::fixed;
    });
    return {};
  }
  for (const std::string& symbol : layout.over_aligned) {
    for (const std::string& name : aligned_externs) {
      if (symbol == name || contains(symbol, fmt::format("{}{}E", name.size(), name)))
        return give_up(means, root, record.cut,
                       fmt::format("a rehearsal may have aligned {}", name));
    }
  }
  const bool is_fixed =
      !layout.has_more_in_order && layout.other_variables <= record.lasting_variables;
  if (is_fixed || (has_same_calls && layout.order == record.cold_order)) return {};
  return give_up(means, root, record.cut, uncertain_order);
}

}  // namespace cukiln
