#include "formats/bitstream.hpp"
#include "formats/ptx_layout.hpp"
#include "generators.hpp"
#include "kernels/cicc_halves.hpp"
#include "kernels/ptx_join.hpp"
#include "kernels/units.hpp"
#include "prefix/positions.hpp"

namespace cukiln {
namespace {

RC_GTEST_PROP(Bitstream, ReadsWhatWasWritten,
              (const std::vector<Numbers>& records, const std::string& blob)) {
  BitWriter writer;
  writer.enter(9);
  for (const Numbers& record : records) writer.record(7, record);
  writer.record_with_blob(5, {records.size()}, blob);
  writer.leave();
  const std::string bytes = std::move(writer).bytes();
  BitReader reader(bytes);
  RC_ASSERT(reader.next() == BitReader::Entry::block && reader.code == 9U);
  reader.enter();
  for (const Numbers& record : records)
    RC_ASSERT(reader.next() == BitReader::Entry::record && reader.operands == record);
  RC_ASSERT(reader.next() == BitReader::Entry::record && reader.blob == blob);
  RC_ASSERT(reader.next() == BitReader::Entry::end && reader.ok());
}

RC_GTEST_PROP(Bitcode, AnyBytesEndInAModuleWithNoCodeOrAnError, (const std::string& bytes)) {
  const std::string bitcode = "BC\xC0\xDE" + bytes;
  const auto module = ir::Module::read(bitcode, true);
  RC_ASSERT((module ? module->globals.empty() : !module.error().message.empty()));
}

RC_GTEST_PROP(KernelUnits, MergingLosesNothingAndJoinsEachSet, ()) {
  constexpr std::uint32_t count = 8;
  KernelUnits units;
  for (std::uint32_t unit = 0; unit < count; ++unit) units.units.push_back({unit});
  using Set = std::vector<std::size_t>;
  const auto sets =
      *rc::gen::resize(4, rc::gen::container<std::vector<Set>>(rc::gen::container<Set>(
                              rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, count)))));
  units.merge(sets);
  std::map<std::size_t, const Globals*> homes;
  for (const Globals& unit : units.units) {
    for (const std::uint32_t member : unit) RC_ASSERT(homes.emplace(member, &unit).second);
  }
  RC_ASSERT(homes.size() == count);
  for (const Set& set : sets) {
    for (const std::size_t member : set) RC_ASSERT(homes[member] == homes[set.front()]);
  }
}

std::string module_of(const std::string& items) {
  return ".version 9.0\n.target sm_80\n.address_size 64\n\n" + items;
}

TEST(PtxJoin, NumbersFunctionsAndTakesTheLargerAlignment) {
  const auto unit = [](const std::string& name, int alignment) {
    return module_of(fmt::format(
        ".global .align {} .b8 v[4];\n\n.entry {}()\n{{\n$L__BB0_1:\n\tbra $L__BB0_1;\n}}\n",
        alignment, name));
  };
  EXPECT_EQ(join_ptx({unit("b", 1), unit("a", 4)}, {{"a", 0}, {"b", 1}})->text,
            unit("a", 4) + ".entry b()\n{\n$L__BB1_1:\n\tbra $L__BB1_1;\n}\n");
}

TEST(PtxJoin, ReportsTwoDefinitionsOfOneName) {
  const auto unit = [](const char* body) {
    return module_of(fmt::format(".func f()\n{{\n\t{};\n}}\n", body));
  };
  const JoinedPtx joined = join_ptx({unit("ret"), module_of(""), unit("trap")}, {}).value();
  EXPECT_EQ(joined.conflicts, (std::vector<std::vector<std::size_t>>{{0, 2}}));
}

TEST(CiccHalves, DeclineAFlagThatIsNotKnown) {
  EXPECT_TRUE(CiccHalves::divide({"cicc", "-fmad=0", "a.ii", "-o", "a.ptx"}, "a.ii", "a.bc"));
  EXPECT_FALSE(CiccHalves::divide({"cicc", "--device-c", "a.ii", "-o", "a.ptx"}, "a.ii", "a.bc"));
}

RC_GTEST_PROP(Positions, OnlyCodeAndRawStringsCount, (std::uint8_t line, std::uint8_t blanks)) {
  const auto digest = [](const std::string& middle, const std::string& start = "int a;") {
    return digest_without_positions("# 1 \"a.cu\"\n" + start + "\n" + middle + "int b; //)x\";\n");
  };
  const std::string moved = fmt::format("{}\n# {} \"a.cu\"\n#if 0\n#if 1\n#endif\nx\n#endif\n",
                                        std::string(blanks, '\n'), line);
  RC_ASSERT(digest(moved) == digest(""));
  RC_ASSERT(digest(moved, "auto a = R\"x(") != digest("", "auto a = R\"x("));
  RC_ASSERT(digest(fmt::format("int c = {};\n", line)) != digest(""));
  RC_ASSERT(digest("# 1 \"a.cu\" 3\n") != digest(""));
  const std::string asks = "int c = __builtin_LINE();\n";
  RC_ASSERT(digest(moved + asks) != digest(asks));
  RC_ASSERT(digest("#if 0\nx\n#endif\n" + asks) == digest("#if 0\ny\n#endif\n" + asks));
  RC_ASSERT(digest("#if 0\nx\n#endif\n" + asks) != digest("#if 0\nx\n\n#endif\n" + asks));
}

TEST(Positions, AStubsTemporariesAreNumberedByTheirFirstUse) {
  EXPECT_EQ(with_temporaries_in_order("f(__T71, __T9, __T71, a__T5, __T5b, __Tag)"),
            "f(__T0, __T1, __T0, a__T5, __T5b, __Tag)");
}

TEST(PtxLayout, ARegisterIsNoUseOfAVariableWithItsName) {
  const auto order = [](std::string_view first, std::string_view second) {
    return PtxLayout::read(fmt::format(".global .u32 r1;\n.global .u32 x;\n\tmov.u32 %r1, %tid.x;\n"
                                       "\tld.u32 %r2, [{}];\n\tld.u32 %r3, [{}];\n",
                                       first, second))
        .order;
  };
  EXPECT_NE(order("r1", "x"), order("x", "r1"));
}

}  // namespace

}  // namespace cukiln
