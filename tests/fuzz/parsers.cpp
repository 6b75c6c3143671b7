// Feeds every parser that cukiln has. The input's first byte chooses which.
#include <cukiln/trace/decode.hpp>
#include <cukiln/trace/file.hpp>

#include "base/wire.hpp"
#include "batch/batch.hpp"
#include "batch/shards.hpp"
#include "cache/recording.hpp"
#include "debug/calls/index_builder.hpp"
#include "debug/inlining.hpp"
#include "debug/shrink/shrink.hpp"
#include "formats/comparison.hpp"
#include "formats/cubin.hpp"
#include "formats/fat_binary.hpp"
#include "formats/mangled_name.hpp"
#include "formats/module_id.hpp"
#include "formats/preprocessed.hpp"
#include "formats/ptx_data.hpp"
#include "formats/ptx_layout.hpp"
#include "formats/shell_words.hpp"
#include "formats/short_name.hpp"
#include "formats/telling_arguments.hpp"
#include "kernels/ir_link.hpp"
#include "kernels/ir_part.hpp"
#include "kernels/ptx_join.hpp"
#include "kernels/separable_calls.hpp"
#include "kernels/units.hpp"
#include "plan/plan.hpp"
#include "prefix/anonymous_names.hpp"
#include "prefix/first_definition.hpp"
#include "prefix/holding_back.hpp"
#include "prefix/leading_includes.hpp"
#include "prefix/positions.hpp"
#include "prefix/pragma_state.hpp"
#include "prefix/prefix.hpp"
#include "prefix/rehearsal.hpp"
#include "probe/launches.hpp"
#include "probe/lone_kernel.hpp"
#include "profile/logs/readers.hpp"
#include "profile/nvcc/origins.hpp"
#include "profile/nvcc/project_code.hpp"
#include "profile/nvcc/source_clock.hpp"
#include "profile/profile_json.hpp"
#include "profile/python/event_log.hpp"
#include "profile/python/pass_samples.hpp"
#include "remote/job.hpp"
#include "remote/path_uses.hpp"
#include "remote/relocation.hpp"
#include "remote/seal.hpp"
#include "remote/survey.hpp"
#include "report/calls_report.hpp"
#include "report/page.hpp"
#include "report/perfetto.hpp"
#include "report/terminal_summary.hpp"
#include "report/trace_report.hpp"
#include "report/verdict_text.hpp"
#include "settings/aws_file.hpp"
#include "settings/table.hpp"
#include "store/entry.hpp"
#include "tile/tileiras.hpp"
#include "toolchain/gcc_arguments.hpp"
#include "tools/kernel/bundle.hpp"
#include "trace/exports.hpp"
#include "trace/read_trace.hpp"
#include "trace/region_code.hpp"
#include "trace/sass.hpp"
#include "trace/summary.hpp"

namespace cukiln {
namespace {

void rehearse(std::string_view text) {
  const LibraryNames library = LibraryNames::read(text).value_or(LibraryNames{});
  if (const auto tail = TailCode::read(text)) {
    check_harmless(library, *tail);
    check_can_rehearse(*tail);
    digest_of_outline(*tail);
    HeldInstance::of(text, *tail);
    write_rehearsal(library, *tail);
  }
}

void read_own_source(std::string_view text) {
  TextTable texts;
  std::vector<Span> spans{
      {.name = texts.add("Wrapping up")},
      {.name = texts.add("Wrapping up"), .parent = 0},
      {.detail = texts.add("f [f<1>]"), .kind = SpanKind::instantiation, .parent = 1}};
  find_origins(
      read_own_code(text), [](Nanoseconds) { return 1U; }, texts, spans);
  SourceClock::from_sizes(text, {{0, 0}, {9, text.size()}}).add_header_spans(9, true, texts, spans);
  add_file_spans(time_by_file(text, {{0, 0}, {9, text.size()}}), 0, 9, texts, spans);
  const ProjectCode project(text);
  for (const KernelDefinition& kernel : project.kernels()) source_line(text, kernel.body.line);
  source_line(project.leading_kernel(), 1);
}

void read_shared(std::string_view text) {
  Carried carried{{"/a"}, {"_00000001_1_k_"}, {{.err = std::string(text)}}};
  for (const auto form :
       {CarriedFile::Form::ptx, CarriedFile::Form::object, CarriedFile::Form::preprocessed})
    carried.stages.front().files.push_back({form, std::string(text)});
  Pins pins(carried.roots);
  survey_outputs(carried, true, pins);
  embedded_fat_binary(text);
  wire::decode<Job>(text);
  (void)Seal("").open({}, text);
  RemoteSettings().read_address(text);
  RemoteSettings().read_endpoint(text);
  parse_aws_file(text);
  expand_path(text, {});
}

void report_on(const Result<Profile>& profile) {
  if (!profile) return;
  terminal_summary(*profile, {});
  to_perfetto(profile->timeline);
  profile_page(*profile);
}

void ask_about(const Result<CallIndex>& index) {
  if (!index) return;
  tree_text(*index, {});
  if (const auto answer = calls_at(*index, {"a.cu", 3})) {
    answer_text(*index, *answer, {});
    answer_json(*index, *answer, {});
  }
}

// The text after a '\1', if there is one, is the preprocessed source.
void read_debug_module(std::string_view text) {
  static const FileRoles roles({.step_into = {}, .libraries = {}, .plumbing = {"*.cuh"}}, "/a.cu",
                               {});
  const std::size_t end = std::min(text.find('\1'), text.size());
  shrink_ptx(text.substr(0, end), roles, {.is_relocatable = text.size() % 2 == 0});
  std::string source(text.substr(end));
  read_linkage(source, true);
  remove_forced_inlining(source);
  CallIndexBuilder builder;
  if (builder.add_module(text.substr(0, end), source, roles, {})) ask_about(builder.finish());
}

void summarise(const Result<trace::Trace>& trace) {
  if (!trace) return;
  const Json summary = summarise_trace(*trace);
  const KernelContent kernel{*trace, summary};
  to_page({"", {}, {}, Timeline(), {}, &kernel});
  verdicts_text(summary, 3);
  trace_headline(summary);
  to_perfetto(to_timeline(*trace));
  if (!read_binary_trace(trace::encode_file(*trace))) std::abort();
}

// The checksum and the buffer's long header are supplied, so that the fuzzer gets past them.
void read_kernel_trace(std::string_view text) {
  for (const char version : {'\1', '\2'}) {
    std::string file = "CKTR" + (version + std::string(text));
    trace::detail::append_checksum(file);
    summarise(read_binary_trace(file));
    auto [buffer, bytes] = trace::empty_buffer({2, 128});
    buffer[offsetof(trace::layout::BufferHeader, version)] = version;
    buffer[offsetof(trace::layout::BufferHeader, warps)] = 2;
    (buffer += text).resize(bytes);
    summarise(read_binary_trace(buffer));
  }
  summarise(read_ikp_trace(std::string(text), text, 0));
  region_code(text, text, {});
  architecture_of(text);
  probe::RecordedLaunch::read(text);
}

void divide_into_kernels(std::string_view bitcode) {
  const auto module = ir::Module::read(bitcode, bitcode.size() % 8 == 0);
  if (!module) return;
  const auto units =
      KernelUnits::find(*module, [](std::string_view name) { return name.size() % 2 == 0; });
  if (!units) return;
  for (const Globals& members : units->units)
    ir::write_part(*module, members, units->left_out, "_id");
  UseGraph graph(*module);
  const auto any = [](std::string_view) { return true; };
  for (const auto& call : SeparableCalls::find(*module, graph, any).calls) {
    const auto part = ir::write_part(*module, call.members, {}, "_id");
    const auto read = part ? ir::Module::read(part->bytes, true) : fail("");
    if (ir::Module linked = *module; read && ir::link_part(linked, "_id", *read))
      KernelUnits::find(linked, any);
  }
}

void place_probes(std::string_view text) {
  if (const auto cubin = ElfFile::read(text)) read_line_table(*cubin, ".debug_line", "k");
  const auto module = read_ptx_module(text);
  if (!module) return;
  const auto lone = probe::LoneKernel::of(*module, "k");
  if (!lone) return;
  const auto graph = probe::FlowGraph::of(lone->kernel());
  if (!graph) return;
  const probe::SourceMap map(*module);
  for (const auto& sites : {loops_and_waits(*graph), sites_at("a.cu:2", *graph, map)})
    (void)lone->with_probes(probe::Probes(*graph, sites, probe::Nodes(sites.size())), 0);
}

void parse(char choice, std::string_view text) {
  switch (choice) {
    case 'b':
      return divide_into_kernels(text);
    case 'o':
      return place_probes(text);
    case 'w':
      return read_kernel_trace(text);
    case 'k':
      return read_own_source("# 1 \"k.cu\" 2\n" + std::string(text));
    case 'g':
      return read_debug_module(text);
    case 't':
      read_tile_entries(text);
      TileirasCommand::read(split(text, ' '));
      return;
    case 'c':
      return ask_about(CallIndex::decode(text));
    case 'l':
      return report_on(read_log(std::string(text)));
    case 'e':
      PassSamples::read(text, "");
      // That key would make the fuzzer open paths of its own invention.
      if (!contains(text, "samples_of")) report_on(read_event_log(text, "", 1000));
      return;
    case 'j':
      read_result_line(text);
      return report_on(profile_from_json(text));
    case 'n':
      short_name(text, 40);
      distinct_short_names(split(text, '\n'), 20);
      leading_name(text);
      is_template_instance(text);
      parse_place(text);
      pass_run_by(text);
      return;
    case 's':
      LeadingIncludes::read(text);
      AnonymousNames().scan(text);
      rehearse(text);
      return;
    case 'i':
      Prefix::read(text);
      Prefix::read_generated(text, false);
      DiagnosticPragmas::read(text);
      possible_header_ends(text);
      digest_without_positions(text);
      return;
    case 'p':
      if (auto plan = parse_plan(text)) confine_to("/t", *plan);
      return;
    case 'x':
      PtxLayout::read(text);
      change_debug_strings(
          text, "a", [](std::string_view name) { return replace_module_id(name, "a", "bc"); });
      compare_outputs(text, text.substr(0, text.size() / 2));
      outline_cubin(text);
      read_fat_binaries(text);
      without_recorded_option(text, "-m ");
      join_ptx({std::string(text), std::string(text)}, {});
      return;
    case 'r':
      return read_shared(text);
    case 'm':
      template_arguments(text);
      return;
    case 'a':
      // Option files would make the fuzzer open paths of its own invention.
      if (!contains(text, "opt")) NvccArguments::read(split(text, ' '), {});
      if (const auto compile = GccCompile::read(split(text, ' '))) write_rule(*compile, {});
      read_prerequisites(text);
      split_shell_words(text, {}, Patterns::literal);
      parse_shard(text);
      parse_size(text);
      return;
    default:
      Dependencies::decode(text);
      read_record(text, {Environment(), ""});  // All paths are private, so it opens none.
      unpack_entry({}, text);
      Bundle::decode(text);
  }
}

}  // namespace
}  // namespace cukiln

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  if (size > 0) cukiln::parse(data[0], {data + 1, size - 1});
  return 0;
}
