#include "accelerate/templates/linked_compile.hpp"

#include "accelerate/snapshot/neutral_names.hpp"
#include "accelerate/templates/linked_ptx.hpp"
#include "accelerate/templates/lto_link.hpp"
#include "accelerate/templates/module_state.hpp"
#include "accelerate/templates/weak_definitions.hpp"
#include "formats/preprocessed.hpp"
#include "formats/ptx.hpp"
#include "toolchain/locate.hpp"

namespace cukiln {
namespace {

using State = CallCost::State;

constexpr const char* neutral_ir = "cukiln_neutral.ltoir";
constexpr const char* neutral_device_code = "cukiln_neutral.gpu";
// A compile this many times slower than a costly call is worth a search for one.
constexpr double suspicion_factor = 2.5;
// What any child of a snapshot spends on the headers is taken to be the kernel's time, up to this.
constexpr double longest_baseline_seconds = 1;
constexpr std::size_t most_sites = 64;

// The kernel is not relocatable, so that its names and its host stub are those of the real compile.
// Its IR is not optimised yet: doing that around an opaque call changes the final code.
Snapshot kernel_snapshot(const Snapshot& plain) {
  Words command = plain.command();
  command.insert(command.end(), {"-olto", neutral_ir});
  return plain.with_command(std::move(command), given_module_id(), {neutral_ir});
}

// A module's IR is not optimised either. docs/templates.md says what the other choices cost.
Snapshot module_snapshot(const Snapshot& plain) {
  Words command = plain.command();
  std::erase(command, "--gen_module_id_file");
  command.insert(command.end(),
                 {"--device-c", "-lto", "--gen_device_file_name", neutral_device_code});
  return plain.with_command(std::move(command), std::string(template_module_id),
                            {neutral_device_code}, with_weak_definitions);
}

// From a front end's messages, or from an Error, whose first line is its own.
std::string first_error(std::string_view messages) {
  if (!contains(messages, "\n")) return std::string(messages);
  const std::size_t at = std::min(messages.find("error"), messages.find("warning"));
  std::string_view rest = messages.substr(at == std::string_view::npos ? 0 : at);
  return std::string(take_line(rest));
}

// What the headers warn of on their own, they say in the kernel's compile too.
bool has_other_messages(const Messages& module, const Messages& kernel) {
  const Words lines = split(module.out + module.err, '\n');
  return std::any_of(lines.begin(), lines.end(),
                     [&](const std::string& line) { return !contains(kernel.err, line); });
}

// "file(line)", as the front end's messages give the place of `token`.
std::string place_of(std::string_view tail, const Token& token) {
  LineMarker place;
  while (tail.find('\n') < static_cast<std::size_t>(token.text.data() - tail.data())) {
    const auto marker = parse_line_marker(take_line(tail));
    place = marker.value_or(LineMarker{place.line + 1, place.file, {}});
  }
  return fmt::format("{}({})", place.file, place.line);
}

bool is_mentioned(const CallSite& site, std::string_view tail, std::string_view messages) {
  return std::any_of(site.call.begin(), site.call.end(),
                     [&, last = site.call.front().text.data()](const Token& token) mutable {
                       const bool new_line =
                           &token == site.call.data() || contains({last, token.text.data()}, "\n");
                       last = token.text.data();
                       return new_line && contains(messages, place_of(tail, token));
                     });
}

}  // namespace

LinkedCompile::LinkedCompile(Workspace& workspace, const Snapshot& snapshot, std::string_view tail)
    : workspace_(workspace),
      snapshot_(snapshot),
      tail_(tail),
      costs_(workspace.store, module_snapshot(snapshot).key()),
      shared_(workspace, module_snapshot(snapshot)) {
  if (const auto usable = read_tail().and_then([&] { return check_toolkit(); }); !usable)
    obstacle_ = usable.error();
}

Result<> LinkedCompile::read_tail() {
  tokens_ = TRY(code_tokens(tail_));
  outline_ = TRY(outline_tail(tokens_));
  sites_ = find_call_sites(tokens_, outline_);
  return {};
}

Result<> LinkedCompile::check_toolkit() {
  const Words options = TRY(link_options(snapshot_.command()));
  link_command_ = {workspace_.options.cukiln_program, link_command,
                   TRY(find_jit_linker(workspace_.plan().variables.get("TOP"))), ""};
  link_command_.insert(link_command_.end(), options.begin(), options.end());
  return {};
}

const HeaderIndex& LinkedCompile::index() {
  if (index_) return *index_;
  const Digest key = KeyBuilder("header index").add(snapshot_.prefix_digest()).key();
  if (const auto stored = workspace_.store.get(key)) index_ = HeaderIndex::decode(*stored);
  if (!index_)
    workspace_.store.put(key, index_.emplace(index_headers(snapshot_.prefix())).encode());
  return *index_;
}

bool LinkedCompile::names_a_template(const CallSite& site) {
  const std::string name = split(site.function, ':').back();
  return site.has_angles || !site.scope.empty() || index().function_templates.contains(name);
}

// Of two compiles that meet a call at once, the second need not wait to learn that the first was
// slow.
bool LinkedCompile::is_shared(const CallSite& site) {
  if (workspace_.options.calls_are_shared) return true;
  if (!first_sights_.contains(site.family()) && first_sights_.size() < most_sites)
    first_sights_[site.family()] = costs_.claim_first_sight(site.family());
  return first_sights_.contains(site.family()) && !first_sights_[site.family()];
}

void LinkedCompile::decline(const std::string& family, const std::string& reason) {
  if (!reason.empty()) workspace_.note(fmt::format("{} stays in the kernel: {}", family, reason));
  declined_.emplace(family, reason);
}

void LinkedCompile::learn_from_other_machines() {
  Words families;
  for (const CallSite& site : sites_) {
    if (families.size() < most_sites && !has_word(families, site.family()) &&
        costs_.of(site.family()).state == State::unknown && names_a_template(site)) {
      families.push_back(site.family());
    }
  }
  for (const std::string& family : shared_.costly_among(families)) costs_.convict(family);
}

std::optional<Products> LinkedCompile::attempt() {
  if (obstacle_) return std::nullopt;
  if (shared_.enabled()) learn_from_other_machines();
  for (const CallSite& site : sites_) {
    const CallCost cost = costs_.of(site.family());
    if (!cost.reason.empty())
      workspace_.note(fmt::format("{} stays in the kernel: {}", site.family(), cost.reason));
    const bool at_first_sight =
        cost.state == State::unknown && is_shared(site) && names_a_template(site);
    if (cost.state != State::suspect && cost.state != State::costly && !at_first_sight) continue;
    // A reference to a member of a packed class would claim an alignment that it lacks.
    if (chosen_.size() < most_sites &&
        !(site.passes_a_member() &&
          (index().has_packed_types || has_token(tokens_, {"packed", "__packed__"})))) {
      chosen_.push_back(site);
    }
  }
  if (chosen_.empty()) return std::nullopt;
  auto products = compile_and_link();
  if (!products) {
    for (const CallSite& site : chosen_)
      decline(site.family(), first_error(products.error().message));
    return std::nullopt;
  }
  learn_from_whole_compile(products->cpu_seconds);
  return std::move(*products);
}

void LinkedCompile::learn_from_whole_compile(double seconds) {
  for (const auto& [family, reason] : declined_) costs_.clear(family, reason);
  if (seconds < suspicion_factor * workspace_.options.costly_template_seconds) return;
  if (obstacle_) return workspace_.note("no compiled templates: " + obstacle_->message);
  for (const CallSite& site : sites_) {
    if (names_a_template(site)) costs_.suspect(site.family(), seconds);
  }
}

Result<Forwarders> LinkedCompile::make_forwarders() {
  if (index().has_friend_injection) return fail("the headers use friend injection");
  std::string context;
  for (const GlobalDeclaration& declaration : outline_.globals) {
    // A range-based for and a structured binding make these calls unseen.
    if (is_one_of(declaration.name, {"", "begin", "end", "get"}) ||
        index().unqualified_calls.contains(declaration.name)) {
      context += declaration.text + "\n";
    }
  }
  return Forwarders(std::move(context), outline_.must_be_new);
}

Result<Products> LinkedCompile::compile_and_link() {
  const Forwarders forwarders = TRY(make_forwarders());
  while (!chosen_.empty()) {  // Each round that gives nothing has dropped a site.
    auto kernel = TRY(compile_kernel(forwarders));
    if (!kernel) continue;
    if (const auto modules = TRY(gather_modules(forwarders, *kernel)))
      return link(std::move(*kernel), *modules);
  }
  return fail("no call is left");
}

Result<std::optional<Products>> LinkedCompile::compile_kernel(const Forwarders& forwarders) {
  auto kernel =
      kernel_snapshot(snapshot_).compile(workspace_, forwarders.kernel_tail(tail_, chosen_));
  const std::string_view messages =
      kernel ? kernel->messages.err : refusal_messages(kernel.error());
  if (contains(messages, "__cukiln_new"))
    return fail("the file reopens or completes something from a header");
  const std::size_t dropped = std::erase_if(chosen_, [&](const CallSite& site) {
    if (!is_mentioned(site, tail_, messages)) return false;
    decline(site.family(), "its call cannot be forwarded: " + first_error(messages));
    return true;
  });
  if (dropped > 0) return std::nullopt;

  if (!kernel) return tl::unexpected(kernel.error());
  if (contains(messages, "__cukiln")) return fail("a message would show the rewritten call");
  return std::move(*kernel);
}

Result<Products> LinkedCompile::module_for(const Forwarders& forwarders, const CallSite& site,
                                           const std::string& symbol) {
  const Snapshot snapshot = module_snapshot(snapshot_);
  const std::string tail = TRY(forwarders.module_tail(site, symbol));
  const Digest key = KeyBuilder("compiled template").add(snapshot.key()).add(tail).key();
  // A result with no files says why there can be no module.
  return workspace_.cache.find_or_make(key, workspace_.cancellation, [&]() -> Result<Products> {
    if (auto fetched = shared_.fetch(tail)) return std::move(*fetched);
    // From now on these headers' kernels are likely to be linked, so the plain snapshot makes room.
    if (!snapshot.is_running(workspace_.store)) snapshot_.stop_if_ready(workspace_.store);
    auto module = snapshot.run(workspace_, tail);
    if (!module) return module;
    const std::string_view code = module->content_of(neutral_device_code);
    auto sound = check_no_state(code, symbol);
    if (mentions_forwarder_position(code)) sound = fail("it asks for its caller's position");
    if (!sound) module->messages = {"", sound.error().message};
    std::erase_if(module->files,
                  [&](const ProducedFile& file) { return !sound || file.name != neutral_output; });
    return module;
  });
}

Result<std::optional<std::vector<Products>>> LinkedCompile::gather_modules(
    const Forwarders& forwarders, const Products& kernel) {
  Words symbols;
  for (const PtxSymbol& symbol : ptx_symbols(kernel.content_of(neutral_output))) {
    if (is_forwarder(symbol.name)) symbols.emplace_back(symbol.name);
  }
  std::vector<Products> modules;
  std::set<std::uint64_t> linked_forms;
  std::set<std::uint64_t> refused_forms;
  for (const std::string& symbol : symbols) {
    const auto form = Forwarders::form_in(symbol);
    const auto site = std::find_if(chosen_.begin(), chosen_.end(), [&](const CallSite& one) {
      return forwarders.form_of(one) == form;
    });
    if (!form || site == chosen_.end()) return fail("a forwarder's name has an unknown form");
    if (refused_forms.contains(*form)) continue;
    auto module = module_for(forwarders, *site, symbol);
    TRY(workspace_.cancellation.check());
    if (module && !module->files.empty() && has_other_messages(module->messages, kernel.messages)) {
      module = fail("it has a message for its caller");
    }
    const bool is_cheap = module && costs_.of(site->family()).state != State::costly &&
                          std::max(0.0, module->cpu_seconds - std::min(kernel.cpu_seconds,
                                                                       longest_baseline_seconds)) <
                              workspace_.options.costly_template_seconds;
    if (is_cheap || !module || module->files.empty()) {
      decline(site->family(), is_cheap ? ""
                              : module ? module->messages.err
                                       : first_error(module.error().message));
      refused_forms.insert(*form);
    } else {
      linked_forms.insert(*form);
      if (shared_.enabled())
        shared_.offer(site->family(), TRY(forwarders.module_tail(*site, symbol)), *module);
      if (!module->from_store) built_here_.push_back(symbol);
      module->from_store = !has_word(built_here_, symbol);
      modules.push_back(std::move(*module));
      // At once, so that compiles running beside this one wait for the module instead of repeating
      // it.
      costs_.convict(site->family());
    }
  }
  // A call that is never reached leaves no symbol, yet nvcc would instantiate it and might object.
  const std::size_t dropped = std::erase_if(chosen_, [&](const CallSite& site) {
    const std::uint64_t form = forwarders.form_of(site);
    if (!linked_forms.contains(form)) decline(site.family(), "");
    return !linked_forms.contains(form) || refused_forms.contains(form);
  });
  if (dropped > 0) return std::nullopt;
  return modules;
}

Result<Products> LinkedCompile::link(Products kernel, const std::vector<Products>& modules) {
  const std::string folder = TRY(workspace_.scratch.make_subfolder());
  Words command = link_command_;
  const std::string output = command[3] = folder + "/linked.ptx";
  const auto add_input = [&](std::string_view ir) {
    command.push_back(fmt::format("{}/{}.ltoir", folder, command.size()));
    return write_file(command.back(), ir);
  };
  TRY(add_input(kernel.content_of(neutral_ir)));
  for (const Products& module : modules) {
    TRY(add_input(module.content_of(neutral_output)));
    kernel.dependencies.merge(module.dependencies);
  }
  Environment extra;
  extra.set(hook::huge_pages_variable, "1");
  ToolRun run = TRY(workspace_.observe(command, extra));
  if (!run.finished.exit.succeeded())
    return fail("the link failed: {}", replace_all(run.finished.messages.err, "\n", " "));
  run.recording.dependencies.forget_file(command.front());
  kernel.dependencies.merge(run.recording.dependencies);

  std::string ptx = TRY(finish_linked_ptx(TRY(read_file(output)), kernel.content_of(neutral_output),
                                          kernel.content_of(neutral_stub)));
  ptx = TRY(with_local_paths(std::move(ptx), modules, tail_));
  for (ProducedFile& file : kernel.files) {
    if (file.name == neutral_output) file.content.swap(ptx);
  }
  const bool all_stored = std::all_of(modules.begin(), modules.end(),
                                      [](const Products& module) { return module.from_store; });
  if (std::any_of(modules.begin(), modules.end(),
                  [](const Products& module) { return module.from_store; }))
    workspace_.reused("template");
  for (const CallSite& site : chosen_)
    workspace_.note(
        fmt::format("{} {}", all_stored ? "linked" : "compiled apart and linked", site.family()));
  return kernel;
}

}  // namespace cukiln
