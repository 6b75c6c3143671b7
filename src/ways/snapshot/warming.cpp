#include "ways/snapshot/warming.hpp"

#include "base/wire.hpp"
#include "formats/module_id.hpp"
#include "formats/ptx_layout.hpp"
#include "prefix/positions.hpp"
#include "prefix/rehearsal.hpp"
#include "resident/residents.hpp"
#include "ways/kernels/unit_compiler.hpp"
#include "ways/snapshot/neutral_names.hpp"

namespace cukiln {
namespace {

// The front end takes instantiations in their order, so the gate comes after the rehearsal's.
constexpr std::string_view way_to_gate = R"(
template <int N> struct cukiln_neutral_step { static void go() { cukiln_neutral_step<N - 1>::go(); } };
template <> struct cukiln_neutral_step<0> { template <int N = 0> static void go() { cukiln_neutral_gate<N>(); } };
inline void cukiln_neutral_start() { cukiln_neutral_step<8>::go(); }
)";

// Its kernels and their variables must come where they would have, among the library's.
constexpr std::string_view probe_name = "probe.cu";
constexpr std::string_view probe_tail = R"(# 1 "probe.cu"
template <int N> __attribute__((global)) void cukiln_probe_late(int* p) { *p = N; }
__attribute__((global)) void cukiln_probe_early(int* p) {
  __attribute__((shared)) int kept[2];
  kept[p[0]] = p[1];
  p[2] = kept[p[3]];
}
void* cukiln_probe_keep() { return (void*)cukiln_probe_late<1>; }
)";

struct ProbeOutputs {
  std::string ptx;
  std::string stub;
  std::string module_id;
  bool lacked_module_id = false;
  Messages messages;  // Those of the headers.
};

class Warming {
 public:
  Warming(const Means& means, const WarmOrder& order, const Digest& key)
      : means_(means),
        order_(order),
        key_(key),
        cold_(order.snapshot.resident(means, order.cut, order.head)),
        warm_(warm_resident(means, order.snapshot, key, order.head)) {
    cold_.may_start = false;
  }

  // Its outputs are the probe's.
  Result<ProbeOutputs> start() {
    const LibraryNames library = TRY(make_library_names(means_.store, order_.cut, order_.head));
    const TailCode tail = TRY(TailCode::read(order_.tail));
    TRY(check_harmless(library, tail));
    const std::string prefix =
        fmt::format("{}#include \"{}\"\n{}{}", order_.head, hook::gate_declaration,
                    write_rehearsal(library, tail), way_to_gate);
    ResidentCompiler starting = warm_;
    starting.prefix = prefix;
    starting.parent = cold_.address();
    starting.is_needed = true;
    return probe(starting, after_gate(probe_tail));
  }

  Result<ProbeOutputs> hurry() {
    hurry_resident(warm_.address());
    warm_.may_start = false;
    return probe(warm_, after_gate(probe_tail));
  }

  [[nodiscard]] Result<ProbeOutputs> probe_cold() const { return probe(cold_, probe_tail); }

  // Idle time and a compile may both come to this. The first decides.
  [[nodiscard]] WarmRecord conclude(const Result<ProbeOutputs>& found,
                                    const Result<ProbeOutputs>& expected) const {
    const Result<> passed = [&]() -> Result<> {
      if (!found || !expected) return tl::unexpected((found ? expected : found).error());
      if (found->messages.out != expected->messages.out ||
          found->messages.err != expected->messages.err)
        return decline(because::messages, "a rehearsal of the code had messages");
      if (found->ptx == expected->ptx && found->stub == expected->stub &&
          found->module_id == expected->module_id)
        return {};
      return decline(because::source, "a rehearsal of the code left a kernel or a variable behind");
    }();
    WarmRecord now;
    change_warm_record(means_, order_.snapshot.root(), order_.cut, [&](WarmRecord& record) {
      if (record.rehearsing == key_) {
        record.rehearsing = {};
        record.refusal = passed ? "" : passed.error().message;
        if (passed || !record.refusal.empty()) ++record.vain_rehearsals;
        if (passed) adopt(*found, record);
      }
      now = record;
    });
    if (now.resident != key_) stop_resident(warm_.address());
    return now;
  }

 private:
  void adopt(const ProbeOutputs& probed, WarmRecord& record) const {
    stop_warm_snapshot(means_.store, record);
    record.resident = key_;
    record.lasting_variables = PtxLayout::read(probed.ptx).other_variables;
    record.lasting_kernels = kernel_symbols(probed.stub);
    record.lacks_module_id = probed.lacked_module_id;
  }

  [[nodiscard]] Result<ProbeOutputs> probe(const ResidentCompiler& resident,
                                           std::string_view tail) const {
    auto products = order_.snapshot.run(means_, resident, probe_name, tail);
    if (!products || products->has_own_messages) {
      std::string_view said = products ? products->messages.err : products.error().diagnostics.err;
      if (said.empty() && !products) return tl::unexpected(products.error());
      return decline(because::source, "a rehearsal of the code gave: {}",
                     printable(take_line(said)));
    }
    const Products back =
        TRY(run_back_half(means_, order_.back_end, products->content_of(neutral_output)));
    const std::string made_id(products->content_of(hook::neutral_module_id));
    const TailCode code = TRY(TailCode::read(tail));
    if (holds_process_id(made_id))
      TRY(correct_module_id(*TRY(find_first_definition(code.declarations)), *products));
    const std::string id(true_module_id(*products));
    return ProbeOutputs{TRY(replace_module_id(back.content_of("ptx"), made_id, id)),
                        with_temporaries_in_order(TRY(
                            replace_module_id(products->content_of(neutral_stub), made_id, id))),
                        id, id != made_id, std::move(products->messages)};
  }

  const Means& means_;
  const WarmOrder& order_;
  Digest key_;
  ResidentCompiler cold_;
  ResidentCompiler warm_;
};

}  // namespace

Result<> make_warm_snapshot(const Means& means, std::string_view order) {
  const WarmOrder work = wire::decode<WarmOrder>(order).value();
  const Digest key = KeyBuilder("warm snapshot").add(work.cut).add(random_name()).key();
  change_warm_record(means, work.snapshot.root(), work.cut,
                     [&](WarmRecord& record) { record.rehearsing = key; });
  Warming warming(means, work, key);
  const auto found = warming.start();
  std::ignore = warming.conclude(found, found ? warming.probe_cold() : found);
  return {};
}

Result<WarmRecord> finish_warming(const Means& means, const WarmOrder& order,
                                  const WarmRecord& record, const LibraryNames& library) {
  Warming warming(means, order, record.rehearsing);
  const ProbeOutputs expected = TRY(warming.probe_cold());
  const auto found =
      has_new_library_kernel(library, record.cold_kernels, PtxLayout::read(expected.ptx).kernels)
          ? decline(because::source, "{}", library_kernel_refusal)
          : warming.hurry();
  TRY(means.tools.cancellation().check());
  WarmRecord now = warming.conclude(found, expected);
  if (now.resident != record.rehearsing) return decline(because::source, "{}", now.refusal);
  return now;
}

}  // namespace cukiln
