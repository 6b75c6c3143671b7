#include "ways/kernels/unit_compiler.hpp"

#include "formats/module_id.hpp"
#include "kernels/cicc_halves.hpp"
#include "kernels/ir_part.hpp"
#include "kernels/ptx_join.hpp"
#include "ways/shared/shared_kernels.hpp"
#include "ways/tool_test.hpp"

namespace cukiln {
namespace {

// An estimate. The back end takes 45 to 105 MiB for llama.cpp's kernels.
constexpr std::uint64_t back_end_memory = std::uint64_t{64} << 20U;
constexpr std::uint64_t memory_per_bitcode_byte = 100;

struct UnitWork {
  ir::Part part{};
  Digest digest{};                     // Of the part and the flags.
  std::optional<Products> products{};  // The PTX is the only file.
};

// The number of the part's literal whose name starts at `at`, and that name's length.
std::pair<std::size_t, std::size_t> literal_at(std::string_view ptx, std::size_t at) {
  const std::size_t start = at + ir::literal_stem.size();
  const std::size_t end = std::min(ptx.find('_', start), ptx.size());
  return {parse_number<std::size_t>(ptx.substr(start, end - start)).value_or(SIZE_MAX),
          end + 1 - at};
}

class UnitCompiler {
 public:
  UnitCompiler(const StageJob& job, const Words& back, const ir::Module& module,
               std::string_view module_id, const Digest& tool)
      : job_(job), back_(back), module_(module), module_id_(module_id), tool_(tool) {}

  Result<JoinedPtx> compile(const KernelUnits& units) {
    std::vector<UnitWork*> missing;
    std::vector<Task> tasks;
    for (const Globals& members : units.units) {
      if (const auto [work, is_new] = work_.try_emplace(members); is_new) {
        missing.push_back(&work->second);
        tasks.push_back(
            {[&, &work = work->second] { return look_up(members, units.left_out, work); }});
      }
    }
    TRY(job_.control.run_tasks(tasks));
    std::erase_if(missing, [](const UnitWork* work) { return work->products.has_value(); });
    // The longest first, so that the processors end together.
    std::stable_sort(missing.begin(), missing.end(), [](const auto* left, const auto* right) {
      return left->part.bytes.size() > right->part.bytes.size();
    });
    TRY(make(missing));
    return join(units);
  }

  void add_dependencies(Dependencies& dependencies) const {
    for (const auto& [members, work] : work_) dependencies.merge(work.products->dependencies);
    dependencies.settle();
  }

 private:
  [[nodiscard]] Digest key_of(const UnitWork& work) const {
    return KeyBuilder("kernel").add(tool_).add(work.digest).key();
  }

  Result<> look_up(const Globals& members, const Globals& left_out, UnitWork& work) const {
    work.part = TRY(ir::write_part(module_, members, left_out, module_id_));
    work.digest = KeyBuilder("part")
                      .add(Words(back_.begin() + 1, back_.end()))
                      .add(digest_of(work.part.bytes))
                      .key();
    if (auto found = job_.cache.find(key_of(work))) {
      work.products = std::move(*found);
      if (contains(work.products->files.front().content, ".entry ")) job_.findings.reused("kernel");
    }
    return {};
  }

  Result<> make(const std::vector<UnitWork*>& missing) const {
    SharedKernels shared(job_, job_.plan, back_.front());
    for (const UnitWork* work : missing) shared.ask_for(work->digest, work->part.bytes.size());
    shared.fetch();
    std::vector<Task> tasks;
    tasks.reserve(missing.size());
    for (UnitWork* work : missing) {
      tasks.push_back({[&, work]() -> Result<> {
                         work->products = TRY(job_.cache.find_or_make(
                             key_of(*work), job_.tools.cancellation(), [&]() -> Result<Products> {
                               auto fetched = shared.take(work->digest);
                               return fetched ? std::move(*fetched) : run_back_end(work->part);
                             }));
                         return {};
                       },
                       back_end_memory + memory_per_bitcode_byte * work->part.bytes.size()});
    }
    TRY(job_.control.run_tasks(tasks));
    for (const UnitWork* work : missing) shared.offer(work->digest, *work->products);
    shared.upload();
    return {};
  }

  // A message would lack its line, and come in another order.
  [[nodiscard]] Result<Products> run_back_end(const ir::Part& part) const {
    auto products = run_back_half(job_, back_, part.bytes);
    if (products ? !products->messages.empty() : products.error().is_rejection())
      return decline(because::messages, "the back end has messages");
    return products;
  }

  // The file's names for the literals that are left. Those without one are numbered in their order.
  [[nodiscard]] Result<std::map<std::uint32_t, std::string>> name_literals(
      const KernelUnits& units) const {
    std::map<std::uint32_t, std::string> names;
    for (const Globals& members : units.units) {
      const UnitWork& work = work_.at(members);
      const std::string& ptx = work.products->files.front().content;
      if (contains(ptx, "__unnamed_"))
        return decline(because::source, "the back end made a variable");
      for (std::size_t at = 0; (at = find_text(ptx, ir::literal_stem, at)) != std::string::npos;
           ++at) {
        const std::size_t number = literal_at(ptx, at).first;
        if (number >= work.part.literals.size())
          return decline(because::source, "it has a name that starts with {}", ir::literal_stem);
        names[work.part.literals[number]] = module_.globals[work.part.literals[number]].name;
      }
    }
    std::size_t unnamed = 0;
    for (auto& [global, name] : names) {
      if (name.empty()) name = fmt::format("__unnamed_{}", ++unnamed);
    }
    return names;
  }

  [[nodiscard]] Result<JoinedPtx> join(const KernelUnits& units) const {
    const auto literals = TRY(name_literals(units));
    std::map<std::string, std::size_t, std::less<>> places;
    Words texts;
    for (const Globals& members : units.units) {
      const UnitWork& work = work_.at(members);
      std::string_view rest = work.products->files.front().content;
      std::string& text = texts.emplace_back();
      for (std::size_t at = 0;
           (at = find_text(rest, ir::literal_stem)) != std::string_view::npos;) {
        const auto [number, length] = literal_at(rest, at);
        text.append(rest.substr(0, at)).append(literals.at(work.part.literals[number]));
        rest.remove_prefix(std::min(at + length, rest.size()));
      }
      text += rest;
    }
    const std::string neutral_id = neutral_module_id();
    for (std::uint32_t index = 0; index < module_.globals.size(); ++index)
      places[TRY(replace_module_id(module_.globals[index].name, module_id_, neutral_id))] = index;
    for (const auto& [global, name] : literals) places[name] = global;
    return join_ptx(texts, places);
  }

  const StageJob& job_;
  const Words& back_;
  const ir::Module& module_;
  std::string_view module_id_;
  Digest tool_;
  std::map<Globals, UnitWork> work_;
};

}  // namespace

Result<Products> run_back_half(const Means& means, const Words& back, std::string_view bitcode) {
  const std::string folder = TRY(means.tools.scratch().make_subfolder());
  const std::string input = folder + "/part.bc";
  const std::string output = folder + "/part.ptx";
  TRY(write_file(input, bitcode));
  RunOptions options;
  options.variables.set(hook::huge_pages_variable, "1");
  Products products =
      TRY(means.tools.run(back_half_command(back, input, output), {output}, options)).products();
  products.files.push_back(TRY(read_produced_file(output, "ptx")));
  remove_tree(folder);
  return products;
}

Result<std::string> compile_units(const StageJob& job, const Words& back, const ir::Module& module,
                                  std::string_view module_id, KernelUnits& units,
                                  Dependencies& dependencies) {
  UnitCompiler compiler(job, back, module, module_id, TRY(program_identity(job, back.front())));
  while (true) {
    JoinedPtx joined = TRY(compiler.compile(units));
    if (joined.conflicts.empty()) {
      compiler.add_dependencies(dependencies);
      return std::move(joined.text);
    }
    const std::size_t before = units.units.size();
    units.merge(joined.conflicts);
    if (units.units.size() == before) return fail("a kernel's PTX defines a name twice");
  }
}

}  // namespace cukiln
