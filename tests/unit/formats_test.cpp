#include "formats/cpp_lexer.hpp"
#include "formats/cubin.hpp"
#include "formats/mangled_name.hpp"
#include "formats/preprocessed.hpp"
#include "formats/ptx.hpp"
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

std::string preprocessed(const std::string& name, int blank_lines) {
  return fmt::format(
      "# 0 \"{0}\"\n# 1 \"{0}\"\n{1}# 1 \"h.h\" 1\nint h;\n# {2} \"{0}\" 2\nint own;\n"
      "# 1 \"late.h\" 1\n# 9 \"{0}\" 2\n",
      name, std::string(blank_lines, '\n'), blank_lines + 2);
}

RC_GTEST_PROP(Preprocessed, PrefixIgnoresTheFilesNameAndBlankLines, ()) {
  const std::string text =
      preprocessed("k" + *text_of({"a", " ", "/", "."}), *rc::gen::inRange(0, 8));
  const SplitSource split = split_preprocessed(text).value();
  const std::string other = preprocessed("other.cu", 0);
  RC_ASSERT(split.prefix == split_preprocessed(other)->prefix);
  RC_ASSERT(split.prefix.ends_with("int h;\n"));
  RC_ASSERT(contains(split.tail, "\" 2\nint own;\n") && text.ends_with(split.tail));
}

TEST(Preprocessed, PragmasBetweenIncludesKeepTheirLines) {
  const auto split =
      split_preprocessed("# 0 \"a\"\n# 1 \"a\"\n\n#pragma x\n# 1 \"h\" 1\n# 4 \"a\" 2\nint x;\n");
  EXPECT_TRUE(contains(split->prefix, fmt::format("# 2 \"{}\"\n#pragma x\n", neutral_source)));
}

TEST(Ptx, FindsSymbolsOfEachKind) {
  Words names;
  for (const PtxSymbol& symbol :
       ptx_symbols(".version 9.0\n.extern .func  (.param .b32 r) vprintf\n(\n"
                   ".global .attribute(.managed) .align 4 .u32 m = 1;\n"
                   ".visible .entry k(\n\t.shared .b8 local[4];\n")) {
    names.push_back(fmt::format("{} {}", symbol.name, symbol.is_extern));
  }
  EXPECT_EQ(names, (Words{"vprintf true", "m false", "k false"}));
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
