#include "ways/snapshot/template_making.hpp"

#include "base/wire.hpp"
#include "kernels/ir_link.hpp"
#include "kernels/ir_part.hpp"
#include "kernels/separable_calls.hpp"
#include "prefix/rehearsal.hpp"
#include "ways/kernels/unit_compiler.hpp"
#include "ways/snapshot/neutral_names.hpp"

namespace cukiln {
namespace {

constexpr std::uint32_t most_vain_attempts = 2;
constexpr std::size_t most_templates = 64;
// The rest of the code gets no warm snapshot, so it must be this little of the whole, or this
// quick.
constexpr double largest_rest = 0.25;
constexpr double longest_rest_seconds = 0.5;

constexpr std::string_view probe_file = "probe.cu";
constexpr std::string_view bare_tail =
    "# 1 \"probe.cu\"\n__attribute__((global)) void cukiln_probe() {}\n";

constexpr std::size_t most_times_smaller = 20;

struct TemplateOrder {
  WarmOrder compile;
  std::string bitcode;
  std::string module_id;
  double seconds = 0;

  static auto fields(auto& self) {
    return std::tie(self.compile, self.bitcode, self.module_id, self.seconds);
  }
};

std::size_t count_lasting_variables(const ir::Module& module, const UseGraph& graph) {
  std::size_t count = 0;
  for (std::size_t index = 0; index < graph.facts.size(); ++index)
    count += graph.facts[index].stays && !module.globals[index].is_function ? 1 : 0;
  return count;
}

Words kernel_names(const ir::Module& module, const UseGraph& graph) {
  Words names;
  for (const std::uint32_t kernel : graph.kernels())
    names.emplace_back(module.globals[kernel].name);
  return names;
}

class TemplateMaker {
 public:
  TemplateMaker(const Means& means, const TemplateOrder& order)
      : means_(means), order_(order), compile_(order.compile) {}

  Result<> make() {
    const TailCode tail = TRY(TailCode::read(compile_.tail));
    TRY(check_can_rehearse(tail));
    if (device_code_prints(tail)) return {};
    change_warm_record(means_, compile_.snapshot.root(), compile_.cut,
                       [](WarmRecord& record) { ++record.vain_templates; });
    const ir::Module module = TRY(read(order_.bitcode));
    UseGraph graph(module);
    const LibraryNames library = TRY(make_library_names(means_.store, compile_.cut, compile_.head));
    TRY(check_harmless(library, tail));
    const auto found = SeparableCalls::find(module, graph, [&](std::string_view symbol) {
      const auto instance = HeldInstance::of(symbol, tail);
      return instance && instance->suits(library, tail);
    });
    const double rest = 1 - found.share;
    if (found.calls.empty() ||
        (rest > largest_rest && rest * order_.seconds > longest_rest_seconds))
      return decline(because::not_applicable);
    const std::size_t largest = found.calls.front().members.size();
    for (const auto& [function, members] : found.calls) {
      // A small one saves nothing, and a new instance of it would rule out the large ones.
      if (members.size() * most_times_smaller < largest) continue;
      const HeldInstance instance = HeldInstance::of(module.globals[function].name, tail).value();
      const std::string& part =
          parts_.emplace_back(TRY(ir::write_part(module, members, {}, order_.module_id)).bytes);
      templates_.push_back({instance, std::string(module.globals[function].name),
                            instance.spellings(tail),
                            KeyBuilder("compiled template").add(digest_of(part)).key()});
    }
    const std::size_t variables = TRY(check_nothing_stays(module, graph, library));
    TRY(check_same_code(module));
    return adopt(variables);
  }

 private:
  [[nodiscard]] Result<ir::Module> read(std::string_view bitcode) const {
    return ir::Module::read(bitcode, has_word(compile_.back_end, "-generate-line-info"));
  }

  [[nodiscard]] Result<SnapshotProducts> run_held_back(std::string_view tail) const {
    std::string text;
    for (const CompiledTemplate& one : templates_) text += one.instance.declaration;
    ResidentCompiler resident = compile_.snapshot.resident(means_, compile_.cut, compile_.head);
    resident.may_start = false;
    auto products = compile_.snapshot.run(means_, resident, probe_file, text.append(tail));
    if (products && products->has_own_messages) return decline(because::messages);
    return products;
  }

  // An instantiation can give the module a variable or a kernel that its own IR does not use. Gives
  // the number of variables that any module has.
  [[nodiscard]] Result<std::size_t> check_nothing_stays(const ir::Module& module,
                                                        const UseGraph& graph,
                                                        const LibraryNames& library) const {
    const Products products = TRY(run_held_back(bare_tail));
    const ir::Module bare = TRY(read(products.content_of(neutral_output)));
    const UseGraph bare_graph(bare);
    const std::size_t variables = count_lasting_variables(bare, bare_graph);
    if (count_lasting_variables(module, graph) != variables ||
        has_new_library_kernel(library, kernel_names(module, graph),
                               kernel_names(bare, bare_graph)))
      return decline(because::source);
    return variables;
  }

  [[nodiscard]] Result<std::string> kernels_ptx(const ir::Module& module,
                                                std::string_view module_id) const {
    UseGraph graph(module);
    const ir::Part part =
        TRY(ir::write_part(module, graph.reached_from(graph.kernels()), {}, module_id));
    return TRY(run_back_half(means_, compile_.back_end, part.bytes)).files.front().content;
  }

  [[nodiscard]] Result<> check_same_code(const ir::Module& whole) const {
    const Products products = TRY(run_held_back(compile_.tail));
    const std::string_view module_id = products.content_of(hook::neutral_module_id);
    ir::Module linked = TRY(read(products.content_of(neutral_output)));
    for (const std::string& part : parts_) TRY(ir::link_part(linked, module_id, TRY(read(part))));
    const std::string ptx = TRY(kernels_ptx(linked, module_id));
    if (contains(ptx, ir::literal_stem) || !has_one_order(PtxLayout::read(ptx)) ||
        ptx != TRY(kernels_ptx(whole, order_.module_id)))
      return decline(because::source);
    return {};
  }

  Result<> adopt(std::size_t variables) {
    for (std::size_t index = 0; index < parts_.size(); ++index)
      TRY(means_.store.put(templates_[index].part, parts_[index]));
    change_warm_record(means_, compile_.snapshot.root(), compile_.cut, [&](WarmRecord& record) {
      for (CompiledTemplate& old : record.templates) {
        const auto same = std::find_if(templates_.begin(), templates_.end(), [&](const auto& one) {
          return one.instance.declaration == old.instance.declaration;
        });
        if (same == templates_.end() && templates_.size() < most_templates)
          templates_.push_back(std::move(old));
      }
      record.templates = templates_;
      record.template_variables = variables;
      record.templates_are_stale = false;
      record.vain_templates = 0;
    });
    return {};
  }

  const Means& means_;
  const TemplateOrder& order_;
  const WarmOrder& compile_;
  std::vector<CompiledTemplate> templates_;
  Words parts_;
};

Result<> make_compiled_templates(const Means& means, std::string_view bytes) {
  const TemplateOrder order = wire::decode<TemplateOrder>(bytes).value();
  std::ignore = TemplateMaker(means, order).make();
  return {};
}

}  // namespace

const Way template_making_way{"compiled templates", nullptr, make_compiled_templates};

bool may_give_templates(const Means& means, const WarmRecord& record,
                        const SnapshotProducts& products) {
  return !products.has_own_messages && products.cpu_seconds >= means.settings.template_seconds &&
         record.vain_templates < most_vain_attempts && !means.store.has_other_compiles();
}

void order_compiled_templates(const Means& means, WarmOrder compile, const WarmRecord& record,
                              const Products& products) {
  order_idle_work(
      means, template_making_way, KeyBuilder("templates").add(record.cut).key(),
      wire::encode(TemplateOrder{
          std::move(compile), std::string(products.content_of(neutral_output)),
          std::string(products.content_of(hook::neutral_module_id)), record.cold_seconds}));
}

}  // namespace cukiln
