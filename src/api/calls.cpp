#include "api/calls.hpp"

#include <thread>

#include "accelerate/front_end.hpp"
#include "api/debug_stages.hpp"
#include "api/plan_steps.hpp"
#include "api/session.hpp"
#include "debug/calls/index_builder.hpp"
#include "debug/command.hpp"
#include "formats/short_name.hpp"
#include "profile/logs/readers.hpp"
#include "profile/views.hpp"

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

class CallFinder {
 public:
  CallFinder(Session& session, const NvccArguments& arguments, const DebugOptions& options,
             bool names_folded)
      : workspace_(session.workspace()),
        plan_(session.plan()),
        arguments_(arguments),
        debug_stages_(workspace_, arguments, options),
        names_folded_(names_folded) {}

  Result<CallIndex> find(JobSlots& slots, Cancellation& cancellation) {
    // Of several targets, the last one counts.
    std::map<std::string, const Stage*> by_source;
    for (const Stage& stage : plan_.stages) {
      if (makes_debug_ptx(stage))
        by_source[word_after(stage.command, "--orig_src_path_name")] = &stage;
    }
    if (by_source.empty())
      return fail("this command compiles no unoptimised device code; give it a .cu file");
    for (const auto& [source, stage] : by_source) need(*stage);
    TRY(run_plan(plan_, slots, cancellation,
                 [&](const Stage& stage, StageControl& control) -> Result<Messages> {
                   if (!needed_.contains(&stage)) return Messages{};
                   return run(stage, control).map_error([&](const Error& error) {
                     return with_diagnostics(error, stage, control);
                   });
                 }));
    CallIndexBuilder builder;
    for (const auto& [source, stage] : by_source) {
      TRY(builder.add_module(TRY(read_file(word_after(stage->command, "-o"))),
                             TRY(read_file(stage->inputs.front())), debug_stages_.roles_for(*stage),
                             needed_.at(stage)));
    }
    return builder.finish();
  }

 private:
  void need(const Stage& stage) {
    needed_[&stage];
    for (const std::size_t index : stage.after) need(plan_.stages[index]);
    if (stage.module_id_stage) need(plan_.stages[*stage.module_id_stage]);
  }

  Result<Messages> run(const Stage& stage, StageControl& control) {
    if (makes_debug_ptx(stage)) TRY(DebugStages::keep_calls_as_calls(stage));
    return makes_debug_ptx(stage) && names_folded_
               ? run_traced(stage, control)
               : run_accelerated(workspace_, arguments_, stage, control);
  }

  Result<Messages> run_traced(const Stage& stage, StageControl& control) {
    Pipe pipe = TRY(make_pipe());
    Stage traced = stage;
    traced.command.insert(traced.command.begin() + 1,
                          {"--device-time-trace", pipe.writer.shared_path()});
    traced.outputs.push_back(pipe.writer.shared_path());
    const std::jthread reader(
        [&] { needed_.at(&stage) = instances_in(read_trace_stream(pipe.reader, 0)); });
    Environment extra;
    extra.set(hook::flushing_variable, pipe.writer.shared_path());
    auto products = run_behind_gate(workspace_, traced, control, extra);
    pipe.writer.close();
    if (products) workspace_.depend_on(products->dependencies);
    return products.map([](const Products& made) { return made.messages; });
  }

  Error with_diagnostics(const Error& error, const Stage& stage, StageControl& control) {
    if (stage.module_id_stage && !control.finish_after(*stage.module_id_stage)) return error;
    const auto again = workspace_.observe(stage.command);
    return {fmt::format("{}\n{}", error.message, again ? trim(again->finished.messages.err) : "")};
  }

  Workspace& workspace_;
  const Plan& plan_;
  const NvccArguments& arguments_;
  DebugStages debug_stages_;
  bool names_folded_;
  std::map<const Stage*, TracedInstances> needed_;
};

Result<Products> make_index(const CompileRequest& request, const Settings& settings,
                            bool names_folded, Cancellation& cancellation) {
  JobSlots slots(request.environment, settings.store_folder + "/processors",
                 job_limit(request.environment));
  const NvccArguments arguments = TRY(NvccArguments::read(request.arguments, request.environment));
  TRY(arguments.check_supported());
  const auto session = TRY(open_or_explain(request, settings, arguments, cancellation));
  const CallIndex index =
      TRY(CallFinder(*session, arguments, settings.debug, names_folded).find(slots, cancellation));
  Products products{.files = {{"index", index.encode()}},
                    .dependencies = session->workspace().findings().dependencies};
  if (arguments.value("gpu-architecture") == "native")
    products.dependencies.mark_unrepeatable("-arch=native");
  return products;
}

}  // namespace

Result<CallIndex> find_calls(CompileRequest request, const Settings& settings, bool names_folded,
                             Cancellation& cancellation) {
  TRY(check_store_is_named(settings.store_folder));
  const NvccArguments given = TRY(NvccArguments::read(request.arguments, request.environment));
  request.arguments =
      with_debug_flags(without_options(request.arguments, given,
                                       {"keep", "keep-dir", "save-temps", "dopt", "dlink-time-opt",
                                        "generate-line-info", "run"}),
                       given);
  request.is_debug_build = true;
  const Digest key = KeyBuilder("calls 1")
                         .add(request_key(request, settings))
                         .add(names_folded ? "traced" : "")
                         .key();
  const Products products = TRY(find_or_make(key, request.environment, settings, cancellation, [&] {
    return make_index(request, settings, names_folded, cancellation);
  }));
  return CallIndex::decode(products.content_of("index"));
}

}  // namespace cukiln
