#include "formats/comparison.hpp"
#include "formats/cpp_lexer.hpp"
#include "formats/cubin.hpp"
#include "formats/mangled_name.hpp"
#include "formats/module_id.hpp"
#include "formats/preprocessed.hpp"
#include "formats/ptx_data.hpp"
#include "formats/shell_words.hpp"

#include "base/process.hpp"
#include "generators.hpp"

namespace cukiln {
namespace {

Words texts_of(std::string_view source) {
  Words texts;
  for (const Token& token : tokenize(source)) texts.emplace_back(token.text);
  return texts;
}

RC_GTEST_PROP(ShellWords, SplitUndoesJoin, (const Words& words)) {
  RC_ASSERT(split_shell_words(join_shell_words(words), {}).value() == words);
}

RC_GTEST_PROP(ShellWords, AgreeWithTheRealShell, ()) {
  const std::string line = *rc::gen::resize(
      12, text_of({"a", " ", "\"", "'", "\\", "$", "=", "*", "\"$V\"", R"("\"")"}));
  Environment variables;
  variables.set("V", "two  words");
  const auto words = split_shell_words(line, variables);
  if (!words) return;
  const auto shell =
      run_captured({{"/bin/sh", "-c", "printf '%s|' first " + line}, variables}, Cancellation());
  RC_ASSERT(shell->messages.out ==
            (words->empty() ? "first|" : "first|" + join(*words, "|") + "|"));
}

TEST(CppLexer, KeepsLiteralsAndDirectivesWhole) {
  EXPECT_EQ(
      texts_of(
          "a/**/::b<c<1'0>>(R\"x()\")x\", '\\'', 1e+5) // x\\\n y\n # define A /*\n*/ \\\r\n 1\nz"),
      (Words{"a", "::", "b", "<", "c", "<", "1'0", ">", ">", "(", "R\"x()\")x\"", ",", "'\\''", ",",
             "1e+5", ")", "# define A /*\n*/ \\\r\n 1", "z"}));
}

RC_GTEST_PROP(CppLexer, TokensAreOrderedPartsOfTheSource, ()) {
  const std::string source =
      *text_of({"a", "R\"", "(", ")", "\"", "'", "/*", "*/", "//", "\\", "\n", "#", "1", " ", "<"});
  const char* done = source.data();
  for (const Token& token : tokenize(source)) {
    RC_ASSERT(!token.text.empty() && token.text.data() >= done);
    done = token.text.data() + token.text.size();
  }
  RC_ASSERT(done <= source.data() + source.size());
}

TEST(LineWalker, KnowsWhereEachLineComesFrom) {
  Words places;
  for (LineWalker lines("# 1 \"a\"\nx\n# 1 \"h\" 1\ny\n# 7\nz\n# 3 \"a\" 2\n\nw"); lines.next();) {
    if (!lines.marker())
      places.push_back(fmt::format("{}:{}:{}", lines.file(), lines.number(), lines.depth()));
  }
  EXPECT_EQ(places, (Words{"a:1:0", "h:1:1", "h:7:1", "a:3:0", "a:4:0"}));
}

RC_GTEST_PROP(ModuleId, RenamedSymbolsStillDemangle, ()) {
  const std::string from = neutral_module_id();
  const std::string to = "_0_" + *text_of({"a", "_", "7"});
  const std::string symbol = fmt::format("_ZN{}_INTERNAL{}{}_GLOBAL__N_{}1xE", 9 + from.size(),
                                         from, 11 + from.size(), from);
  RC_ASSERT(demangle(replace_module_id(symbol, from, to).value()).value() ==
            fmt::format("_INTERNAL{}::(anonymous namespace)::x", to));
}

RC_GTEST_PROP(Comparison, SeesAnyChangeOfAnOperandButNotOfAComment,
              (std::uint16_t one, std::uint16_t other)) {
  const auto ptx = [](unsigned value, std::string_view comment) {
    return fmt::format(
        "// {}\n.version 8.0\n.target sm_80\n.visible .entry k()\n{{\n\tmov.u32 %r1, "
        "{};\n\tret;\n}}\n",
        comment, value);
  };
  RC_ASSERT(compare_outputs(ptx(one, "a"), ptx(other, "b")).empty() == (one == other));
}

TEST(Comparison, LeavesOutOnlyTemporaryNames) {
  const Messages theirs{"", "ptxas /tmp/tmpxft_0000abcd_00000000-6_a.ptx, line 3; error\n"};
  EXPECT_EQ(compare_messages(theirs,
                             {"", "ptxas /t/c/tmpxft_00000000_00000000-6_a.ptx, line 3; error\n"}),
            Words{});
  EXPECT_EQ(
      compare_messages(theirs, {"", "ptxas /t/c/tmpxft_00000000_00000000-6_a.ptx, line 4; error\n"})
          .size(),
      1U);
  EXPECT_EQ(compare_messages(theirs, {theirs.err, ""}).size(), 2U);
}

TEST(Ptx, DebugStringsAreRewrapped) {
  const auto changed =
      change_debug_strings("\t.section\t.debug_str\nL:\n.b8 97,98\n.b8 0\n", "ab",
                           [](std::string_view name) { return "zz" + std::string(name); });
  EXPECT_EQ(changed.value(), "\t.section\t.debug_str\nL:\n.b8 122,122\n.b8 97,98\n.b8 0\n");
}

TEST(MangledName, ReadsNamesThatLibstdcxxRefuses) {
  const std::string name(2000, 'n');
  EXPECT_EQ(template_arguments(demangle(fmt::format("_Z1fI2000{}RA3_iEvv", name)).value()),
            (Words{name, "int (&) [3]"}));
}

RC_GTEST_PROP(Cubin, RubbishIsRefused, (const std::string& bytes)) {
  RC_ASSERT(!outline_cubin("x" + bytes));
}

}  // namespace
}  // namespace cukiln
