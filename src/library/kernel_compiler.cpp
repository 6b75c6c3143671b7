#include "cukiln/kernel_compiler.hpp"

#include <pthread.h>

#include <shared_mutex>

#include "library/boundary.hpp"
#include "tile/tileiras.hpp"
#include "tools/kernel/build.hpp"

namespace cukiln {
namespace {

static_assert(default_opt_level == cutile_opt_level);

struct KernelMemory {
  std::shared_mutex mutex;
  std::map<Digest, std::shared_ptr<KernelBuild>> builds;
};

// A forked child starts with an empty one, since another thread may have held the lock.
KernelMemory& kernel_memory() {
  static KernelMemory* memory = [] {
    pthread_atfork(nullptr, nullptr, [] { memory = new KernelMemory; });
    return new KernelMemory;
  }();
  return *memory;
}

}  // namespace

struct KernelCompiler::State {
  KernelRequest request;
  std::string unreadable{};  // Why the file could not be read.
  std::string read_in{};     // The current folder, when a source was read by a relative path.
  Digest key = request.key().key();

  [[nodiscard]] Result<std::shared_ptr<KernelBuild>> build() const {
    if (!unreadable.empty()) return fail("{}", unreadable);
    if (!read_in.empty() && read_in != current_folder())
      return fail("the current folder has changed since {} was read; give its absolute path",
                  request.path);
    KernelTools tools = current_tools();
    // With no compiler here, it can only have been imported.
    const Digest here = kernel_front_end_key(request, tools)
                            .value_or(KeyBuilder("imported").add(key).add(current_folder()).key());
    KernelMemory& memory = kernel_memory();
    std::shared_ptr<KernelBuild> known;
    {
      const std::shared_lock lock(memory.mutex);
      if (const auto found = memory.builds.find(here); found != memory.builds.end())
        known = found->second;
    }
    if (known && known->is_current(tools)) return known;
    auto made = TRY(KernelBuild::start(request, std::move(tools)));
    const std::lock_guard lock(memory.mutex);
    std::shared_ptr<KernelBuild>& kept = memory.builds[here];
    if (kept == known || !kept) kept = std::move(made);
    return kept;
  }
};

KernelCompiler::KernelCompiler(std::string source, std::string entry)
    : state_(std::make_shared<State>(
          State{KernelRequest::of(std::move(source), false, std::move(entry))})) {}

KernelCompiler KernelCompiler::from_bytecode(std::string bytecode, std::string entry) {
  return KernelCompiler(std::make_shared<State>(
      State{KernelRequest::of(std::move(bytecode), true, std::move(entry))}));
}

KernelCompiler KernelCompiler::from_file(const std::string& path, std::string entry) {
  const auto content = read_file(path);
  const bool is_bytecode =
      content && (has_tile_magic(*content) || path.ends_with(".bc") || path.ends_with(".tilebc"));
  KernelRequest request = KernelRequest::of(content.value_or(""), is_bytecode, std::move(entry));
  if (!is_bytecode) request.path = path;
  return KernelCompiler(
      std::make_shared<State>(State{std::move(request), content ? "" : content.error().message,
                                    is_bytecode || path.starts_with('/') ? "" : current_folder()}));
}

template <class Change>
KernelCompiler KernelCompiler::with(const Change& change) const {
  KernelRequest request = state_->request;
  change(request);
  return KernelCompiler(
      std::make_shared<State>(State{std::move(request), state_->unreadable, state_->read_in}));
}

KernelCompiler KernelCompiler::generics(std::vector<std::string> arguments) const {
  return with([&](KernelRequest& request) { request.generics = std::move(arguments); });
}

KernelCompiler KernelCompiler::strides(
    std::map<std::string, std::vector<std::int64_t>> by_name) const {
  return with([&](KernelRequest& request) { request.strides = std::move(by_name); });
}

KernelCompiler KernelCompiler::target(std::string name) const {
  return with([&](KernelRequest& request) { request.target = std::move(name); });
}

KernelCompiler KernelCompiler::options(std::vector<std::string> words) const {
  return with([&](KernelRequest& request) { request.options = std::move(words); });
}

KernelCompiler KernelCompiler::opt_level(int level) const {
  return with([&](KernelRequest& request) { request.opt_level = level; });
}

const std::string& KernelCompiler::target() const { return state_->request.target; }

Expected<Artifacts> KernelCompiler::compile() const {
  return guarded([&]() -> Result<Artifacts> { return Artifacts(TRY(state_->build())); });
}

Expected<std::string> KernelCompiler::l1_cache_key() const {
  return guarded([&]() -> Result<std::string> {
    if (!state_->unreadable.empty()) return fail("{}", state_->unreadable);
    TRY(state_->request.check());
    return state_->request.key().public_key();
  });
}

Expected<std::string> KernelCompiler::l2_cache_key() const {
  return guarded([&]() -> Result<std::string> { return TRY(state_->build())->back_end_key(); });
}

Stats stats() {
  const KernelCounters& counters = kernel_counters();
  return {counters.memory_hits, counters.store_hits, counters.misses};
}

std::uint64_t backend_compile_count() { return kernel_counters().back_end_compiles; }

Expected<std::string> tileiras_fingerprint() {
  return guarded([]() -> Result<std::string> {
    const Environment environment = current_tools().environment;
    return fingerprint_of(TRY(find_tileiras(environment)), environment);
  });
}

std::string l2_key(std::string_view bytecode, BytecodeVersion version, std::string_view target,
                   int opt_level, std::string_view fingerprint) {
  return CutileRequest{bytecode,
                       {version.major, version.minor, version.tag},
                       target,
                       static_cast<std::uint8_t>(opt_level),
                       fingerprint}
      .key();
}

void clear_memory() {
  const std::lock_guard lock(kernel_memory().mutex);
  kernel_memory().builds.clear();
}

}  // namespace cukiln
