

#include "formats/mangled_name.hpp"
#include "formats/short_name.hpp"
#include "generators.hpp"
#include "profile/kernel_costs.hpp"
#include "profile/logs/readers.hpp"
#include "profile/nvcc/project_code.hpp"
#include "profile/nvcc/source_clock.hpp"
#include "profile/nvcc/spelling_time.hpp"
#include "profile/profile_json.hpp"
#include "profile/python/event_log.hpp"
#include "profile/python/pass_samples.hpp"
#include "timeline/coverage.hpp"
#include "timeline/flame_graph.hpp"

namespace cukiln {
namespace {

constexpr int horizon = 80;

// They may cross, coincide and be empty.
std::vector<Span> any_spans() {
  std::vector<Span> spans(*rc::gen::inRange(0, 12));
  for (Span& span : spans) {
    span = {.start = *rc::gen::inRange(0, horizon / 2),
            .duration = *rc::gen::inRange(0, horizon / 2)};
  }
  nest(spans);
  return spans;
}

RC_GTEST_PROP(Timeline, AnInstantBelongsToTheSpanThatBeganLast, ()) {
  const std::vector<Span> spans = any_spans();
  std::vector<Nanoseconds> expected(spans.size() + 1);
  for (Nanoseconds time = 0; time < horizon; ++time) {
    std::size_t owner = spans.size();
    for (std::size_t i = 0; i < spans.size(); ++i) {
      if (spans[i].start <= time && time < spans[i].end()) owner = i;
    }
    ++expected[owner];
  }
  for (std::size_t i = 0; i < spans.size(); ++i) RC_ASSERT(spans[i].self == expected[i]);
  RC_ASSERT(from_seconds(coverage_of({{"", "", spans}}).named) == horizon - expected.back());
}

RC_GTEST_PROP(Timeline, BoxesLieInsideTheirParentsAndApart, ()) {
  const std::vector<Span> spans = any_spans();
  const std::vector<Box> boxes = boxes_of(spans);
  std::vector<Nanoseconds> ends(spans.size());
  for (std::size_t i = 0; i < spans.size(); ++i) {
    RC_ASSERT(boxes[i].start >= std::exchange(ends[boxes[i].depth], boxes[i].end));
    if (spans[i].parent == no_parent) continue;
    RC_ASSERT(boxes[i].start >= boxes[spans[i].parent].start);
    RC_ASSERT(boxes[i].end <= boxes[spans[i].parent].end);
  }
}

RC_GTEST_PROP(Multipliers, EachParameterOfAGridMultipliesByItsValues, ()) {
  const std::size_t rows = *rc::gen::inRange(2, 6);
  const std::size_t columns = *rc::gen::inRange(2, 6);
  std::vector<Variant> variants;
  for (std::size_t i = 0; i < rows * columns; ++i) {
    variants.push_back(variant_of(
        fmt::format("k<{}, float, {}, A<{}, 1>>", i / columns, i % columns, i / columns), 1));
  }
  const std::vector<Multiplier> found = find_multipliers(variants);
  RC_ASSERT(found.size() == 2U);
  RC_ASSERT(found[0].kernels_without == columns && found[1].kernels_without == rows);
  RC_ASSERT(std::lround(found[1].added_seconds) == static_cast<long>(rows * (columns - 1)));
}

TEST(SpellingTime, IsWhatGapsBeforeLongNamesHaveBeyondOthers) {
  TextTable texts;
  const auto instance = [&](Nanoseconds start, Nanoseconds duration, std::string_view name) {
    return Span{start, duration, texts.add(name), 0, SpanKind::instantiation};
  };
  std::vector<Span> spans{{.duration = 2000},
                          instance(10, 1900, "outer"),
                          instance(20, 10, "short"),
                          instance(530, 10, "folded<…>"),
                          instance(1540, 10, std::string(300, 'x'))};
  nest(spans);
  EXPECT_EQ(spelling_time(spans, texts, {}), 490 + 990);
  EXPECT_EQ(spelling_time(spans, texts, {600, 1500}), 490);
}

TEST(ProjectCode, ALibrarysHeadersBelongToTheProjectsLastInclude) {
  const ProjectCode code(R"(# 0 "src/k.cu"
# 0 "<command-line>"
# 1 "/opt/lib/forced.h" 1
# 0 "<command-line>" 2
# 1 "src/k.cu"
# 1 "src/../own.cuh" 1
# 1 "/opt/lib/forced.h" 1
# 2 "src/../own.cuh" 2
# 1 "/opt/lib/a.h" 1
# 1 "/opt/lib/b.h" 1
__attribute__((global)) void theirs() {}
# 9 "/opt/lib/a.h" 2
# 4 "src/../own.cuh" 2
template <int N = (1 > 2), ns::Type, class... Rest>
__attribute__((global)) __attribute__((launch_bounds(N))) void ours(A<1, 2> a)
{
}
# 8 "src/k.cu" 2
)");
  EXPECT_EQ(code.includers.at("/opt/lib/b.h").text(), "own.cuh:3");
  EXPECT_EQ(code.includers.at("src/../own.cuh").text(), "src/k.cu:7");
  EXPECT_EQ(code.includers.at("/opt/lib/forced.h").line, 0U);
  const auto kernels = code.kernels();
  ASSERT_EQ(kernels.size(), 1U);
  EXPECT_EQ(kernels[0].name, "ours");
  EXPECT_EQ(kernels[0].parameters, (Words{"N", ""}));
  EXPECT_EQ(kernels[0].body.line, 6U);
}

RC_GTEST_PROP(Timeline, AFlameGraphKeepsAllSelfTime, ()) {
  Timeline timeline;
  timeline.tracks = {{"", "", any_spans()}, {"", "", any_spans()}};
  const Coverage coverage = coverage_of(timeline.tracks);
  Nanoseconds sum = 0;
  for (const Span& span : flame_graph(timeline).spans) sum += span.self;
  RC_ASSERT(sum == from_seconds(coverage.named + coverage.parallel));
}

TEST(Timeline, ParallelWorkSharesTheWallTime) {
  const Span header{.duration = 10'000'000'000, .kind = SpanKind::header};
  const Span stage{.duration = 4'000'000'000, .kind = SpanKind::stage};
  const Coverage coverage = coverage_of({{"", "", {header}}, {"", "", {stage}}});
  EXPECT_EQ(std::tuple(coverage.named, coverage.entity, coverage.parallel), std::tuple(10, 8, 4));
  const Span own{.duration = 12'000'000'000, .kind = SpanKind::overhead};
  const Coverage beside = coverage_of({{"", "", {header}}, {"", "", {own}}});
  EXPECT_EQ(std::tuple(beside.named, beside.entity), std::tuple(12, 10));
}

RC_GTEST_PROP(Logs, ATraceReadsInBlocksAsItDoesWhole, ()) {
  std::string text = R"( {"otherData": {"files": ["a.cu"]}, "traceEvents": [{})";
  const int count = *rc::gen::inRange(1, 8);
  for (int i = 0; i < count; ++i) {
    text += fmt::format(R"(,{{"args":{{"detail":"f<{}\"ts\":}},{{>"}},"dur":5,"ts":{},)",
                        std::string(*rc::gen::inRange(0, 200'000), 'x'), 10 * i);
    text += R"("name":"InstantiateClass","ph":"X","pid":1,"tid":0})";
  }
  text += "]}";
  const Descriptor file = make_memory_file(text).value();
  lseek(file.get(), 0, SEEK_SET);
  const Profile streamed = read_trace_stream(file, 0);
  RC_ASSERT(std::ssize(streamed.timeline.tracks.at(0).spans) == count);
  RC_ASSERT(profile_to_json(streamed) == profile_to_json(read_json_log(text.c_str())->profile));
}

RC_GTEST_PROP(ProfileJson, ReadsBackAsItWasWritten, (bool is_live)) {
  Profile profile;
  profile.is_live = is_live;
  profile.timeline.tracks = {{"a", "b", any_spans()}};
  profile.close_at(horizon);
  const std::string text = profile_to_json(profile);
  RC_ASSERT(profile_to_json(profile_from_json(text).value()) == text);
}

RC_GTEST_PROP(Logs, AnMlirReportKeepsItsFiguresBehindAnyPrefix, ()) {
  const auto prefix =
      *rc::gen::container<std::string>(rc::gen::elementOf(std::string("ab1.:[]|#- ")));
  const auto times =
      *rc::gen::nonEmpty(rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 99999)));
  std::string log;
  for (const int time : times)
    log += fmt::format("{} {:8.4f} (  1.0%)  Pass\r\n", prefix, time / 1e4);
  const Profile profile = read_log(log + prefix + " 99.0000 (100.0%)  Total\n").value();
  RC_ASSERT(profile.total_seconds == 99.0);
  for (std::size_t i = 0; i < times.size(); ++i)
    RC_ASSERT(profile.timeline.tracks.at(0).spans.at(i).self == Nanoseconds{times[i]} * 100'000);
}

RC_GTEST_PROP(ShortName, FitsItsWidth, ()) {
  const Words parts{"<",        ">",    "(", ")",         ", ", "cute::tuple<",
                    "cute::C<", "a::b", "7", "operator<", "->"};
  const std::string name = *text_of(parts);
  const auto width = *rc::gen::inRange<std::size_t>(1, 60);
  RC_ASSERT(replace_all(short_name(name, width), "…", ".").size() <= width);
}

TEST(ShortName, DropsTheDeepestArgumentsFirst) {
  const std::string name = "lib::f<lib::A<lib::B<lib::C<int>>>, 3>(lib::A<float> const&)";
  EXPECT_EQ(short_name(name, 100), name);
  EXPECT_EQ(short_name(name, 45), "lib::f<A<B<C<int>>>, 3>(A<float> const&)");
  EXPECT_EQ(short_name(name, 20), "lib::f<A<…>, 3>(…)");
  EXPECT_EQ(short_name("_Z5scalePff", 100), "scale(float*, float)");
  EXPECT_EQ(short_name(std::string(1'000'000, '<'), 10), "<<<<…>>>>");
}

TEST(ShortName, Families) {
  EXPECT_EQ(template_family("a::B<int>::f<3>(int) const"), "a::B::f");
  EXPECT_EQ(template_family("a::operator<<<int>(B<int>)"), "a::operator<<");
  EXPECT_EQ(template_family("A<int>::operator()"), "A::operator()");
  EXPECT_EQ(leading_name("_ZZN4cute6detail4liftINS_1CILi1EEEEEvvENKUlvE_clEv"),
            "cute::detail::lift");
}

TEST(PassSamples, KnowsPassesFromManagers) {
  EXPECT_EQ(pass_run_by("llvm::InstCombinePass::run(llvm::Function&)"), "InstCombinePass");
  EXPECT_EQ(
      pass_run_by("llvm::detail::PassModel<llvm::Function, llvm::GVNPass>::run(llvm::Function&)"),
      "GVNPass");
  EXPECT_EQ(pass_run_by(
                "llvm::detail::PassModel<llvm::Module, llvm::ModuleToFunctionPassAdaptor>::run()"),
            "");
  EXPECT_EQ(pass_run_by("llvm::InstCombinerImpl::run()"), "");
}

TEST(SourceClock, ChargesTimeToHeadersAndLines) {
  const SourceClock clock("# 1 \"k.cu\"\n# 1 \"a.h\" 1\nint a;\n# 2 \"k.cu\" 2\nint b;\n",
                          {10, 20, 30, 70, 80, 100});
  TextTable texts;
  std::vector<Span> spans;
  clock.add_header_spans(999, false, texts, spans);
  nest(spans);
  ASSERT_EQ(spans.size(), 2);
  EXPECT_EQ(std::tuple(texts[spans[0].name], spans[0].self), std::tuple("k.cu", 40));
  EXPECT_EQ(std::tuple(texts[spans[1].name], spans[1].self), std::tuple("a.h", 50));
  EXPECT_EQ(std::tuple(clock.own_line_at(40), clock.own_line_at(90), clock.own_line_at(200)),
            std::tuple(0, 2, 0));
}

TEST(EventLog, ABeginThatLacksAFieldOpensNothing) {
  const Profile profile = read_event_log(
      R"({"process":"p","thread":"t","begin":1,"name":"a","kind":"stage"}
{"process":"p","thread":"t","begin":2}
{"process":"p","thread":"t","end":5})",
      "", 100);
  ASSERT_EQ(profile.timeline.tracks.at(0).spans.size(), 1);
  EXPECT_EQ(profile.timeline.tracks[0].spans[0].duration, 4);
}

}  // namespace
}  // namespace cukiln
