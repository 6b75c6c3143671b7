#include <random>
#include <set>

#include "formats/name_tree.hpp"
#include "formats/short_name.hpp"
#include "formats/telling_arguments.hpp"
#include "generators.hpp"
#include "profile/logs/ninja_builds.hpp"
#include "profile/logs/spreadsheet.hpp"
#include "timeline/timeline.hpp"

namespace cukiln {
namespace {

bool ends_earlier(const NinjaJob& left, const NinjaJob& right) { return left.end < right.end; }

// Appends a build of some of the outputs on three slots, as a ninja of that version would.
void build(std::int64_t& now, int version, const Words& outputs, std::vector<NinjaJob>& lines) {
  const auto first = std::ssize(lines);
  std::array<std::int64_t, 3> slots{};
  for (const std::string& output : outputs) {
    if (std::ssize(lines) > first && *rc::gen::inRange(0, 3) == 0) continue;
    std::int64_t& slot = *std::min_element(slots.begin(), slots.end());
    const std::int64_t start = slot + 1;
    slot = start + *rc::gen::inRange(30, 60'000);
    const std::int64_t stamp = now + (version >= 6 ? start : slot - *rc::gen::inRange(0, 25));
    lines.push_back({start, slot, static_cast<std::uint64_t>(stamp) * 1'000'000 + 1, output, ""});
  }
  std::stable_sort(lines.begin() + first, lines.end(), ends_earlier);
  now += lines.back().end + *rc::gen::inRange(1000, 100'000);
}

RC_GTEST_PROP(NinjaLog, TheLastBuildIsFoundInAnyOrder,
              (bool is_new, bool is_shuffled, unsigned seed)) {
  std::mt19937 random(seed);
  const int version = is_new ? 7 : 5;
  std::array<Words, 4> outputs;
  std::vector<NinjaJob> lines;
  std::int64_t now = 1'700'000'000'123;
  std::size_t earlier = 0;
  for (Words& names : outputs) {
    names = split("a b c d e f g h i j k l", ' ');
    std::shuffle(names.begin(), names.end(), random);
    names.resize(1 + random() % names.size());
    earlier = lines.size();
    build(now, version, names, lines);
  }
  for (std::size_t i = earlier; i < lines.size(); ++i) lines[i].hash = "last";
  if (is_shuffled) std::shuffle(lines.begin(), lines.end(), random);
  // In an old log, lines that happen to follow in order pass for jobs that left old file times.
  const auto first = std::find_if(lines.begin(), lines.end(),
                                  [](const NinjaJob& job) { return job.hash == "last"; });
  RC_PRE(is_new || !is_shuffled || !std::is_sorted(first, lines.end(), ends_earlier));
  const LastBuild last = find_last_build(lines, version);
  std::set<std::int64_t> lengths;
  std::size_t found = 0;
  for (const std::size_t line : last.lines) {
    if (lines[line].hash != "last") continue;
    lengths.insert(lines[line].end - lines[line].start);
    ++found;
  }
  RC_ASSERT(found == lines.size() - earlier);
  // Only jobs of one length can pass for `restat` rules of an earlier build, and then it says so.
  RC_ASSERT(last.may_be_two == (last.lines.size() > found));
  RC_ASSERT(!last.may_be_two || *lengths.rbegin() - *lengths.begin() <= 40 * std::ssize(lengths));
}

TEST(NinjaLog, AJobAsLongAsTheTimeSinceAnEarlierBuildIsInDoubtUnlessAnotherSettlesIt) {
  const auto job = [](std::int64_t began, std::int64_t length, std::string_view output) {
    return NinjaJob{1, 1 + length, (1'700'000'000'124ULL + began) * 1'000'000, output, ""};
  };
  const LastBuild alone = find_last_build({job(0, 500, "a"), job(5000, 5000, "b")}, 7);
  EXPECT_TRUE(alone.may_be_two);
  EXPECT_EQ(alone.lines.size(), 2);
  const LastBuild settled =
      find_last_build({job(0, 500, "a"), job(5000, 5000, "b"), job(5000, 9000, "c")}, 7);
  EXPECT_FALSE(settled.may_be_two);
  EXPECT_EQ(settled.lines, (std::vector<std::size_t>{1, 2}));
}

RC_GTEST_PROP(Lanes, GiveTheFirstThatIsFree, (const std::vector<std::uint8_t>& lengths)) {
  Lanes lanes;
  std::vector<Nanoseconds> ends(lengths.size());
  Nanoseconds start = 0;
  for (const std::uint8_t length : lengths) {
    start += length % 7;
    const auto free =
        std::find_if(ends.begin(), ends.end(), [&](auto end) { return end <= start; });
    *free = start + length;
    RC_ASSERT(lanes.place(start, *free) == static_cast<std::size_t>(free - ends.begin()));
  }
}

RC_GTEST_PROP(Spreadsheet, QuotedCellsReadBack, ()) {
  const auto cells = *rc::gen::nonEmpty(rc::gen::container<Words>(text_of({"a", ";", "\"", " "})));
  Words quoted;
  for (const std::string& cell : cells)
    quoted.push_back('"' + replace_all(cell, "\"", "\"\"") + '"');
  RC_ASSERT(cells_of(join(quoted, ";"), ";") == cells);
}

RC_GTEST_PROP(NameTree, KnowsItsWidthWithoutWritingItself, ()) {
  const std::string name = *text_of({"<", ">", "(", ")", ", ", "cute::tuple<", "cute::Layout<",
                                     "cute::C<4>", "a::b", "(int)7", " const&", "é"});
  NameTree tree(name);
  for (int i = 0; i < 8; ++i) {
    const auto index = *rc::gen::inRange<NameTree::Index>(0, tree.arguments().size());
    NameTree wider = tree;
    RC_ASSERT(wider.show(index, index + 1, SIZE_MAX));
    const std::size_t width = width_of(wider.text());
    RC_ASSERT(width == 0 || !tree.show(index, index + 1, width - 1));
    RC_ASSERT(tree.show(index, index + 1, width));
    RC_ASSERT(tree.text() == wider.text());
  }
}

TEST(ShortName, KeepsTheMostParticularName) {
  const std::string box =
      "lib::Box<lib::Engine<float*>, lib::Shape<lib::Size<128>, lib::Size<64>>>";
  const std::string name = "lib::run<" + box + ", " + box +
                           ", lib::Tiled<lib::Atom<lib::OP_16x8x16_F32>, " + box + ">, true>";
  EXPECT_EQ(short_name(name, 52), "lib::run<…, Tiled<Atom<OP_16x8x16_F32>, …>, true>");
}

TEST(ShortName, NamesShownTogetherKeepWhereTheyDiffer) {
  const auto name = [](const std::string& last) {
    return "f<Wrapper<Engine<float*>, Engine<float*>>, Other<int, Inner<" + last + ">>>";
  };
  EXPECT_EQ(short_name(name("1"), 30), short_name(name("2"), 30));
  EXPECT_EQ(distinct_short_names({name("1"), name("2"), name("1")}, 30),
            (Words{"f<…, Other<int, Inner<1>>>", "f<…, Other<int, Inner<2>>>",
                   "f<…, Other<int, Inner<1>>>"}));
}

}  // namespace
}  // namespace cukiln
