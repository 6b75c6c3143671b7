#include "tools/kernel/build.hpp"

#include "formats/cubin.hpp"
#include "tools/kernel/entry.hpp"
#include "tools/tileiras.hpp"

namespace cukiln {

KernelCounters& kernel_counters() {
  static KernelCounters counters;
  return counters;
}

Result<std::shared_ptr<KernelBuild>> KernelBuild::start(const KernelRequest& request,
                                                        KernelTools tools) {
  TRY(request.check());
  const std::string key = request.key().public_key();
  const Settings& settings = tools.settings;
  auto front = find_kernel_front_end(request, tools);
  Result<KernelRecord> record = decline(because::not_applicable);
  if (!front && !settings.disabled)
    record = find_imported_kernel(settings.store(), key, tools.environment,
                                  has_front_end(request, tools.environment));
  std::optional<Dependencies> dependencies;
  if (!record) {
    if (!front) front = run_kernel_front_end(request, tools);
    if (!front)
      return fail("{}", trim(fmt::format("{}\n{}", front.error().message, record.error().message)));
    const auto file = [&](std::string_view name) { return std::string(front->content_of(name)); };
    record = {key, file("ir"), file("entry"), "", front->messages.err, file("headers")};
    dependencies = std::move(front->dependencies);
    dependencies->settle();
  }
  auto build = std::make_shared<KernelBuild>(request, std::move(tools), std::move(*record),
                                             std::move(dependencies));
  if (!request.entry.empty()) TRY(build->entry());
  return build;
}

bool KernelBuild::is_current(const KernelTools& tools) {
  const std::lock_guard lock(mutex_);
  if (tileiras_dependencies_.find_change(without_other_toolkits(tools.environment))) return false;
  if (!dependencies_)
    return !changed_input(record_, ".", tools.environment,
                          has_front_end(request_, tools.environment));
  return !dependencies_->unrepeatable() && !dependencies_->find_change(tools.environment);
}

Result<std::string_view> KernelBuild::entry() {
  const std::lock_guard lock(mutex_);
  if (!record_.entry.empty()) return record_.entry;
  // Bytecode that is too new to be read can still be launched by its symbol.
  const auto symbols = read_tile_entries(ir());
  if (!symbols && request_.entry.empty()) return tl::unexpected(symbols.error());
  return record_.entry =
             symbols ? TRY(find_bytecode_entry(request_.entry, *symbols)) : request_.entry;
}

Result<std::string_view> KernelBuild::ir_text() {
  if (!is_tile()) return ir();
  const std::lock_guard lock(mutex_);
  if (text_.empty()) text_ = TRY(tile_text(ir(), tools_.environment));
  return text_;
}

// tileiras writes no PTX, but with line information a cubin holds a copy.
Result<std::string_view> KernelBuild::ptx() {
  if (!is_tile()) return ir();
  const std::lock_guard lock(mutex_);
  if (!ptx_.empty()) return ptx_;
  const Products products = TRY(run_kernel_back_end(request_, ir(), tools_, true));
  if (!products.from_store) ++kernel_counters().back_end_compiles;
  ptx_ = TRY(outline_cubin(products.content_of("cubin"))).ptx;
  if (ptx_.empty())
    return fail("this tileiras leaves no PTX in its cubin; ir_text() has the Tile IR");
  return ptx_;
}

Result<> KernelBuild::make_cubin() {
  KernelCounters& counters = kernel_counters();
  const std::lock_guard lock(mutex_);
  if (has_cubin_ || !record_.cubin.empty()) {
    ++(has_cubin_.exchange(true) ? counters.memory_hits : counters.store_hits);
    return {};
  }
  const auto products = run_kernel_back_end(request_, ir(), tools_);
  ++(products && products->from_store ? counters.store_hits : counters.misses);
  if (!products) return tl::unexpected(products.error());
  if (!products->from_store) ++counters.back_end_compiles;
  record_.cubin = products->content_of("cubin");
  if (is_tile()) tileiras_dependencies_ = products->dependencies;
  record_.log += products->messages.err;
  if (!tools_.settings.disabled && !tools_.settings.store_folder.empty())
    offer_kernel(tools_.settings.store(), record_);
  has_cubin_ = true;
  return {};
}

Result<std::string_view> KernelBuild::cubin() {
  if (has_cubin_) {
    kernel_counters().memory_hits.fetch_add(1, std::memory_order_relaxed);
  } else {
    TRY(make_cubin());
  }
  return record_.cubin;
}

Result<const KernelRecord*> KernelBuild::finished() {
  if (!has_cubin_) TRY(make_cubin());
  return &record_;
}

std::string KernelBuild::log() {
  const std::lock_guard lock(mutex_);
  return record_.log;
}

}  // namespace cukiln
