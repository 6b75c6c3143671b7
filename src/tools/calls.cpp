#include "tools/calls.hpp"

#include <thread>

#include "debug/calls/index_builder.hpp"
#include "debug/command.hpp"
#include "formats/short_name.hpp"
#include "profile/logs/readers.hpp"
#include "profile/views.hpp"
#include "tools/debug_stages.hpp"
#include "tools/nvcc_plan.hpp"
#include "ways/planned.hpp"

namespace cukiln {
namespace {

constexpr std::size_t most_traced_instances = 3;
constexpr std::size_t traced_name_width = 110;

TracedInstances instances_in(const Profile& trace) {
  const TextTable& texts = trace.timeline.texts;
  const auto last_name = [&](const Span& span) {
    const std::string family = family_name(texts[span.detail]);
    return family.substr(family.find_last_of(": ") + 1);
  };
  TracedInstances instances;
  for (const Track& track : trace.timeline.tracks) {
    for (const Span& span : track.spans) {
      if (span.kind != SpanKind::instantiation) continue;
      std::uint32_t parent = span.parent;
      while (parent != no_parent && track.spans[parent].kind != SpanKind::instantiation)
        parent = track.spans[parent].parent;
      Words& names =
          instances[{parent == no_parent ? "" : last_name(track.spans[parent]), last_name(span)}];
      if (names.size() == most_traced_instances) continue;
      std::string name = short_name(instance_name(texts[span.detail]), traced_name_width);
      if (!has_word(names, name)) names.push_back(std::move(name));
    }
  }
  return instances;
}

Error with_diagnostics(const Error& error) {
  return {std::string(trim(fmt::format("{}\n{}", error.message, error.diagnostics.err)))};
}

class CallFinder {
 public:
  CallFinder(Workspace& workspace, const Plan& plan, bool names_folded)
      : workspace_(workspace), plan_(plan), names_folded_(names_folded) {}

  Result<CallIndex> find() {
    // Of several targets, the last one counts.
    std::map<std::string, const Stage*> by_source;
    for (const Stage& stage : plan_.stages) {
      if (makes_debug_ptx(stage))
        by_source[word_after(stage.command, "--orig_src_path_name")] = &stage;
    }
    if (by_source.empty())
      return fail("this command compiles no unoptimised device code; give it a .cu file");
    for (const auto& [source, stage] : by_source) need(*stage);
    const PlanRun ran = TRY(run_plan(plan_, workspace_.slots, workspace_.cancellation,
                                     [&](const Stage& stage, StageControl& control) {
                                       return needed_.contains(&stage)
                                                  ? run({workspace_.means(), plan_, stage, control})
                                                  : Messages{};
                                     })
                                .map_error(with_diagnostics));
    if (ran.rejection) return tl::unexpected(with_diagnostics(*ran.rejection));
    CallIndexBuilder builder;
    for (const auto& [source, stage] : by_source) {
      TRY(builder.add_module(TRY(read_file(word_after(stage->command, "-o"))),
                             TRY(read_file(stage->inputs.front())),
                             file_roles_for(workspace_.means(), plan_, *stage), needed_.at(stage)));
    }
    return builder.finish();
  }

 private:
  void need(const Stage& stage) {
    needed_[&stage];
    for (const std::size_t index : stage.after) need(plan_.stages[index]);
    if (stage.module_id_stage) need(plan_.stages[*stage.module_id_stage]);
  }

  Result<Messages> run(const StageJob& job) {
    if (makes_debug_ptx(job.stage)) TRY(keep_calls_as_calls(job.stage));
    return makes_debug_ptx(job.stage) && names_folded_ ? run_traced(job) : run_for_debugging(job);
  }

  Result<Messages> run_traced(const StageJob& job) {
    const Stage& stage = job.stage;
    Pipe pipe = TRY(make_pipe());
    Stage traced = stage;
    traced.command.insert(traced.command.begin() + 1,
                          {"--device-time-trace", pipe.writer.shared_path()});
    traced.outputs.push_back(pipe.writer.shared_path());
    const std::jthread reader(
        [&] { needed_.at(&stage) = instances_in(read_trace_stream(pipe.reader, 0)); });
    Environment extra;
    extra.set(hook::flushing_variable, pipe.writer.shared_path());
    auto products = run_as_planned({job, plan_, traced, job.control}, extra);
    pipe.writer.close();
    if (products) job.findings.depend_on(products->dependencies);
    return products.map([](const Products& made) { return made.messages; });
  }

  Workspace& workspace_;
  const Plan& plan_;
  bool names_folded_;
  std::map<const Stage*, TracedInstances> needed_;
};

Result<Products> make_index(const Request& request, Workspace& workspace, bool names_folded) {
  const NvccArguments arguments = TRY(NvccArguments::read(request.arguments, request.environment));
  TRY(arguments.check_supported());
  const Plan plan = TRY(ask_for_plan(request, arguments, workspace, true));
  Products products{
      .files = {{"index", TRY(CallFinder(workspace, plan, names_folded).find()).encode()}}};
  if (arguments.value("gpu-architecture") == "native")
    products.dependencies.mark_unrepeatable("-arch=native");
  return products;
}

}  // namespace

Result<CallIndex> find_calls(Request request, const Settings& settings, bool names_folded,
                             const Cancellation& cancellation) {
  TRY(check_store_is_named(settings.store_folder));
  const NvccArguments given = TRY(NvccArguments::read(request.arguments, request.environment));
  request.arguments =
      with_debug_flags(without_options(request.arguments, given,
                                       {"keep", "keep-dir", "save-temps", "dopt", "dlink-time-opt",
                                        "generate-line-info", "run"}),
                       given);
  KeyBuilder key = request_key(request, settings);
  settings.debug.add_to(key.add(names_folded ? "calls, traced" : "calls"));
  const Products products = TRY(serve_value(
      key.key(), request.environment, settings, cancellation,
      [&](Workspace& workspace) { return make_index(request, workspace, names_folded); }));
  return CallIndex::decode(products.content_of("index"));
}

}  // namespace cukiln
