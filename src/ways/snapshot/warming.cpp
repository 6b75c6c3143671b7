// Makes a warm snapshot in idle time, and tests that its rehearsal has left nothing behind.
#include "base/wire.hpp"
#include "formats/module_id.hpp"
#include "formats/ptx_layout.hpp"
#include "kernels/cicc_halves.hpp"
#include "prefix/positions.hpp"
#include "prefix/rehearsal.hpp"
#include "resident/residents.hpp"
#include "ways/snapshot/neutral_names.hpp"
#include "ways/snapshot/warm.hpp"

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
};

class Warming {
 public:
  Warming(const Means& means, const WarmOrder& order) : means_(means), order_(order) {}

  Result<WarmRecord> run() const {
    const LibraryNames library = TRY(LibraryNames::read(order_.head));
    const std::vector<Token> tokens = code_tokens(order_.tail);
    const auto declarations = TRY(read_declarations(tokens));
    TRY(check_harmless(library, order_.tail, declarations));
    const std::string prefix =
        fmt::format("{}#include \"{}\"\n{}{}", order_.head, hook::gate_declaration,
                    write_rehearsal(library, order_.tail, declarations), way_to_gate);

    ResidentCompiler cold = order_.snapshot.resident(means_, order_.cut, order_.head);
    cold.may_start = false;
    const Digest key = KeyBuilder("warm snapshot").add(order_.cut).add(random_name()).key();
    ResidentCompiler warm = warm_resident(means_, order_.snapshot, key, order_.head);
    warm.prefix = prefix;
    warm.parent = cold.address();
    warm.is_needed = true;
    const ProbeOutputs probed =
        TRY(compare(warm, cold).or_else([&](const Error&) { stop_resident(warm.address()); }));
    TRY(means_.store.put(library_names_key(order_.cut), wire::encode(library)));
    return WarmRecord{order_.cut, key, PtxLayout::read(probed.ptx).other_variables,
                      probed.lacked_module_id};
  }

 private:
  [[nodiscard]] Result<ProbeOutputs> compare(const ResidentCompiler& warm,
                                             const ResidentCompiler& cold) const {
    const ProbeOutputs expected = TRY(probe(cold, probe_tail));
    ProbeOutputs found = TRY(probe(warm, after_gate(probe_tail)));
    if (found.ptx != expected.ptx || found.stub != expected.stub ||
        found.module_id != expected.module_id)
      return decline(because::source, "a rehearsal of the code left a kernel or a variable behind");
    return found;
  }

  [[nodiscard]] Result<ProbeOutputs> probe(const ResidentCompiler& resident,
                                           std::string_view tail) const {
    auto products = order_.snapshot.run(means_, resident, probe_name, tail);
    if (!products || !products->messages.empty()) {
      std::string_view said = products ? products->messages.err : products.error().diagnostics.err;
      if (said.empty() && !products) return tl::unexpected(products.error());
      return decline(because::source, "a rehearsal of the code gave: {}",
                     printable(take_line(said)));
    }
    const std::string folder = TRY(means_.tools.scratch().make_subfolder());
    const std::string ptx = folder + "/probe.ptx";
    TRY(write_file(folder + "/probe.bc", products->content_of(neutral_output)));
    TRY(means_.tools.run(back_half_command(order_.back_end, folder + "/probe.bc", ptx), {ptx}));
    const std::string made_id(products->content_of(hook::neutral_module_id));
    const std::vector<Token> tokens = code_tokens(tail);
    const auto declarations = TRY(read_declarations(tokens));
    if (holds_process_id(made_id))
      TRY(correct_module_id(*TRY(find_first_definition(declarations)), *products));
    const std::string id(true_module_id(*products));
    return ProbeOutputs{TRY(replace_module_id(TRY(read_file(ptx)), made_id, id)),
                        with_temporaries_in_order(TRY(
                            replace_module_id(products->content_of(neutral_stub), made_id, id))),
                        id, id != made_id};
  }

  const Means& means_;
  const WarmOrder& order_;
};

}  // namespace

Result<> make_warm_snapshot(const Means& means, std::string_view order) {
  const WarmOrder work = wire::decode<WarmOrder>(order).value();
  const auto made = Warming(means, work).run();
  if (!made && made.error().reason == because::new_headers) return {};
  change_warm_record(means, work.snapshot.root(), work.cut, [&](WarmRecord& record) {
    ++record.vain_rehearsals;
    record.refusal = made ? "" : made.error().message;
    if (!made) return;
    stop_warm_snapshot(means.store, record);
    record.resident = made->resident;
    record.lasting_variables = made->lasting_variables;
    record.lacks_module_id = made->lacks_module_id;
  });
  return {};
}

}  // namespace cukiln
