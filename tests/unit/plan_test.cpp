#include "plan/plan.hpp"

#include <latch>
#include <thread>

#include "generators.hpp"
#include "plan/runner.hpp"
#include "toolchain/nvcc_arguments.hpp"

namespace cukiln {
namespace {

constexpr std::string_view object_plan = R"(nvcc warning : careful
#$ CICC_PATH=/cuda
#$ gcc -E "a.cu" -o "/t/tmpxft_00000abc_00000000-5_a.cpp4.ii"
#$ cudafe++ --gen_c_file_name "/t/a.cpp" --stub_file_name "a.stub.c" --gen_module_id_file --module_id_file_name "/t/id" "/t/tmpxft_00000abc_00000000-5_a.cpp4.ii"
#$ gcc -E "a.cu" -o "/t/a.cpp1.ii" > /t/1_stdout 2>/t/1_stderr
#$ "$CICC_PATH/cicc" --include_file_name "a.fatbin.c" --module_id_file_name "/t/id" --stub_file_name "/t/a.stub.c" "/t/a.cpp1.ii" -o "/t/a.ptx"
#$ fatbinary "--image3=kind=ptx,file=/t/a.ptx" --embedded-fatbin="/t/a.fatbin.c"
#$ rm /t/a.fatbin
#$ gcc -c "/t/a.cpp" -o "my a.o"
)";

TEST(Plan, ConnectsStagesByTheirFiles) {
  Plan plan = parse_plan(object_plan).value();
  std::vector<std::vector<std::size_t>> after;
  for (const Stage& stage : plan.stages) after.push_back(stage.after);
  EXPECT_EQ(after, (decltype(after){{}, {0}, {}, {2}, {3}, {1, 3, 4}}));
  EXPECT_EQ(plan.stages[3].module_id_stage, 1U);
  EXPECT_EQ(plan.stages[3].command[0], "/cuda/cicc");
  EXPECT_EQ(plan.stages[0].outputs, Words{"/t/tmpxft_00000000_00000000-5_a.cpp4.ii"});
  EXPECT_EQ(plan.warnings, "nvcc warning : careful\n");
  ASSERT_TRUE(confine_to("/t", plan));
  EXPECT_EQ(plan.deliveries.at(0).destination, "my a.o");
  EXPECT_EQ(plan.stages[5].command.back(), plan.deliveries[0].made_at);
}

TEST(Plan, RefusesWhatItDoesNotKnow) {
  for (const char* line : {"#$ tileiras a\n", "#$ gcc -c a -o b | tee\n", "#$ X=1\n", "note\n",
                           "#$ ptxas -o /t/a.ptx\n"}) {
    EXPECT_FALSE(parse_plan(std::string(object_plan) + line)) << line;
  }
}

RC_GTEST_PROP(Plan, OnlyLooksBackwards, ()) {
  Words lines = split(object_plan, '\n');
  std::swap(lines[*rc::gen::inRange<std::size_t>(0, lines.size())],
            lines[*rc::gen::inRange<std::size_t>(0, lines.size())]);
  const Plan plan = parse_plan(join(lines, "\n")).value_or(Plan{});
  for (std::size_t index = 0; index < plan.stages.size(); ++index) {
    for (const std::size_t earlier : plan.stages[index].after) RC_ASSERT(earlier < index);
  }
}

TEST(Runner, TheFirstFailureStopsWhatFollows) {
  const Plan plan = parse_plan(object_plan).value();
  JobSlots slots({}, "", 4);
  Cancellation cancellation;
  std::atomic<bool> assembled = false;
  const auto result = run_plan(plan, slots, cancellation,
                               [&](const Stage& stage, StageControl& control) -> Result<Messages> {
                                 if (stage.kind == StageKind::host_front_end) return fail("first");
                                 if (stage.module_id_stage)
                                   TRY(control.finish_after(*stage.module_id_stage));
                                 if (stage.kind == StageKind::fat_binary) assembled = true;
                                 return Messages{};
                               });
  EXPECT_EQ(result.error().message, "first");
  EXPECT_FALSE(assembled);
}

TEST(Runner, TheEarliestRejectionCountsHoweverLateItComes) {
  const Plan plan = parse_plan(object_plan).value();
  JobSlots slots({}, "", 4);
  Cancellation cancellation;
  std::latch later_one_failed(1);
  const auto result = run_plan(plan, slots, cancellation,
                               [&](const Stage& stage, StageControl&) -> Result<Messages> {
                                 if (stage.kind == StageKind::preprocess)
                                   return Messages{"", "warning"};
                                 if (stage.kind == StageKind::host_front_end)
                                   later_one_failed.wait();
                                 if (stage.kind == StageKind::device_front_end)
                                   later_one_failed.count_down();
                                 return tl::unexpected(Error{.message = stage.name(),
                                                             .kind = Error::Kind::rejected,
                                                             .diagnostics = {"", stage.name()}});
                               });
  EXPECT_EQ(in_nvcc_order(plan, result.value().messages).err,
            "nvcc warning : careful\nwarningcudafe++");
  EXPECT_EQ(result->rejection->message, "cudafe++");
}

RC_GTEST_PROP(Runner, TasksRunOnceEachWithinTheSlots, ()) {
  const Plan plan = parse_plan(object_plan).value();
  const auto processors = *rc::gen::inRange(1U, 5U);
  const auto count = *rc::gen::inRange<std::size_t>(0, 12);
  JobSlots slots({}, "", processors);
  Cancellation cancellation;
  std::atomic<unsigned> running = 0;
  std::atomic<std::size_t> done = 0;
  const Task task{[&]() -> Result<> {
    const bool fits = ++running <= processors;
    std::this_thread::yield();
    --running;
    ++done;
    return fits ? Result<>() : fail("too many at once");
  }};
  const auto result = run_plan(plan, slots, cancellation, [&](const Stage&, StageControl& control) {
    return control.run_tasks(std::vector(count, task)).map([] { return Messages{}; });
  });
  RC_ASSERT(result && done == count * plan.stages.size());
}

TEST(Runner, TasksRunSideBySideAndTheirFailureIsTheStages) {
  const Plan plan = parse_plan("#$ ptxas a.ptx\n").value();
  JobSlots slots({}, "", 2);
  Cancellation cancellation;
  std::latch both(2);
  const Task meet{[&]() -> Result<> {
    both.arrive_and_wait();
    return fail("met");
  }};
  const Task never{[]() -> Result<> { std::abort(); }};
  const auto result = run_plan(plan, slots, cancellation, [&](const Stage&, StageControl& control) {
    return control.run_tasks({meet, meet, never}).map([] { return Messages{}; });
  });
  EXPECT_EQ(result.error().message, "met");
}

TEST(JobSlots, ASecondStageNeedsMemory) {
  JobSlots slots({}, "", 4);
  constexpr std::uint64_t too_much = std::uint64_t{1} << 60U;
  EXPECT_TRUE(slots.try_acquire(too_much));
  EXPECT_FALSE(slots.try_acquire(too_much));
  EXPECT_TRUE(slots.try_acquire(1));
}

RC_GTEST_PROP(NvccArguments, AValueIsNeverReadAsAnOption, ()) {
  const auto option = *rc::gen::element<std::string>("-Xcompiler", "--ptxas-options", "-I", "-MT");
  const auto value = *rc::gen::element<std::string>("-v", "--keep", "-E", "b.cu", "");
  const auto arguments =
      NvccArguments::read({option, value, "-lineinfo", "-lcuda", "a.cu"}, {}).value();
  RC_ASSERT(!arguments.has("verbose") && !arguments.keeps_intermediates() &&
            arguments.check_supported());
  RC_ASSERT(arguments.inputs() == Words{"a.cu"} && arguments.value("library") == "cuda");
}

}  // namespace
}  // namespace cukiln
