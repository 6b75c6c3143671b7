#include <gmock/gmock.h>

#include "debug/calls/questions.hpp"
#include "debug/calls/written_calls.hpp"
#include "debug/inlining.hpp"
#include "debug/shrink/section_data.hpp"
#include "debug/shrink/shrink.hpp"
#include "formats/mangled_name.hpp"
#include "generators.hpp"

namespace cukiln {
namespace {

std::string refusal_of(const std::string& ptx) {
  const auto shrunk = shrink_ptx(".version 8.0\n" + ptx, FileRoles({}, "a.cu", {}), {});
  return shrunk ? "" : shrunk.error().message;
}

TEST(Shrinking, NamesTheLineThatItCannotRead) {
  const std::string abbreviations = ".section .debug_abbrev {\n.b8 1,17,0,0,0,0\n}\n";
  const std::string unit = ".section .debug_info {\n.b32 8\n.b8 2,0\n.b32 .debug_abbrev\n.b8 8\n";
  EXPECT_EQ(refusal_of(abbreviations + unit + ".b8 1\n}"), "");
  EXPECT_EQ(refusal_of(abbreviations + unit + ".b8 2\n}"),
            "line 10 of the PTX: an entry has an unknown abbreviation");
  EXPECT_EQ(refusal_of(abbreviations + unit + ".b8 256\n}"),
            "line 10 of the PTX: .b8 takes decimal bytes");
  EXPECT_EQ(refusal_of("\n.func f() {\nret;"), "line 3 of the PTX: a function has no end");
  EXPECT_EQ(refusal_of("/* \n"), "line 2 of the PTX: a comment has no end");
  EXPECT_EQ(refusal_of("\n\nret;"), "line 4 of the PTX: a directive should start here");
}

RC_GTEST_PROP(PtxModule, GivesBackEachStatementWhateverLiesBetween, ()) {
  const Words statements = *rc::gen::container<Words>(
      rc::gen::elementOf(Words{"ret", "mov.b64 {%r1, %r2}, %rd1", ".pragma \"a;b//\"",
                               "@!%p1 bra $L__a", "call.uni\nf,\n(a)"}));
  std::string ptx = ".version 8.0\n.func f() {";
  for (const std::string& statement : statements)
    ptx += *text_of({" ", "\r\n", "// ; }\n", "/* } ; */"}) + statement + ";";
  ptx += "}";
  const PtxModule module = read_ptx_module(ptx).value();
  Words read;
  for (const PtxStatement& statement : module.functions.at(0).body)
    read.emplace_back(statement.text);
  RC_ASSERT(read == statements);
}

RC_GTEST_PROP(SectionData, ReadsWhatItWrites, ()) {
  const std::string text = *text_of(
      {".b8 0\n", ".b8 255,7\n", ".b16 513\n", ".b32 .debug_loc+4\n", ".b64 $L__a\n", ".b64 -1\n"});
  const PtxModule module{text};
  SectionData data = SectionData::read(module, text).value();
  std::string written;
  data.write(0, data.bytes().size(), written);
  SectionData again = SectionData::read(module, written).value();
  std::string written_again;
  again.write(0, again.bytes().size(), written_again);
  RC_ASSERT(again.bytes() == data.bytes() && written_again == written);
  RC_ASSERT(again.fields(0, SIZE_MAX).size() == data.fields(0, SIZE_MAX).size());
}

TEST(Inlining, BlanksOnlyTheAttribute) {
  std::string text =
      "__attribute__((always_inline, hot)) [[gnu::always_inline]] f(always_inline, "
      "\"always_inline\")";
  remove_forced_inlining(text);
  EXPECT_EQ(text,
            "__attribute__((             , hot)) [[                  ]] f(always_inline, "
            "\"always_inline\")");
}

TEST(MangledNames, TellTemplateInstancesFromOtherFunctions) {
  for (const char* symbol :
       {"_Z1fIiEvT_", "_ZN1a1SIiE1gEv", "_ZNK1SclIiEEvT_", "_ZN1SC1IiEET_", "_ZplIiET_S0_S0_"})
    EXPECT_TRUE(is_template_instance(symbol)) << symbol;
  for (const char* symbol :
       {"f", "_Z1fv", "_Z1f1SIiE", "_ZN1a1fE1SIiE", "_Zpl1SIiES0_", "_ZN1SC1E1TIiE"})
    EXPECT_FALSE(is_template_instance(symbol)) << symbol;
}

TEST(WrittenCalls, AreNotDeclarationsVariablesOrKeywords) {
  const WrittenCalls written = read_written_calls(
      "# 1 \"a.cu\"\n"
      "int f(int x) { return x; } template <class T> T g(T) { return {}; }\n"
      "void k(Box<int> f) {\n"
      "  if (f(1)) return;\n"
      "  g<Box<int>>(Box<int>{},\n"
      "              other.f(2));\n"
      "}\n"
      "int after() { Box f(3); return 1; }\n");
  const auto& statements = written.at("a.cu");
  ASSERT_EQ(statements.size(), 1);
  EXPECT_EQ(std::pair(statements[0].first_line, statements[0].last_line), std::pair(4U, 5U));
  EXPECT_THAT(statements[0].names, testing::ElementsAre("g", "f"));
}

RC_GTEST_PROP(Places, ReadAsCompilersPrintThem, ()) {
  const std::string file = "a" + *text_of({"b", " ", "/", ":x", "é"}) + ".cu";
  const auto line = *rc::gen::inRange(1U, 100'000U);
  const Place place =
      parse_place(fmt::format("{}:{}{}", file, line,
                              *rc::gen::elementOf(Words{"", ":", ":7", ":7:", "\r\n"})))
          .value();
  RC_ASSERT(place.file == file && place.line == line);
}

}  // namespace
}  // namespace cukiln
