#include "accelerate/snapshot/neutral_names.hpp"
#include "accelerate/snapshot/source_prefix.hpp"
#include "formats/cpp_lexer.hpp"
#include "formats/mangled_name.hpp"
#include "generators.hpp"

namespace cukiln {
namespace {

RC_GTEST_PROP(ModuleId, RenamedSymbolsStillDemangle, ()) {
  const std::string from = given_module_id();
  const std::string to = "_0_" + *text_of({"a", "_", "7"});
  const std::string symbol = fmt::format("_ZN{}_INTERNAL{}{}_GLOBAL__N_{}1xE", 9 + from.size(),
                                         from, 11 + from.size(), from);
  RC_ASSERT(demangle(replace_module_id(symbol, from, to).value()).value() ==
            fmt::format("_INTERNAL{}::(anonymous namespace)::x", to));
}

RC_GTEST_PROP(SourcePrefix, IsBalancedAndLosesNothing, ()) {
  const std::string source = *text_of(
      {"#include <a>\n", "#if A\n", "#endif\n", "// c\n", "/*", "*/", "#define B\n", "int x;\n"});
  const SourcePrefix prefix = split_source(source);
  RC_ASSERT(std::string(prefix.text) + std::string(prefix.tail) == source);
  int depth = 0;
  for (const Token& token : tokenize(prefix.text)) {
    RC_ASSERT(token.kind == TokenKind::directive);
    depth += static_cast<int>(token.text.starts_with("#if")) -
             static_cast<int>(token.text.starts_with("#endif"));
  }
  RC_ASSERT(depth == 0);
}

TEST(SourcePrefix, EndsAtTheLastLeadingInclude) {
  const SourcePrefix prefix =
      split_source("// 1\n#include \"a.h\"\n#if X\n#include <b>\n#endif\n#define N 1\nint x;\n");
  EXPECT_EQ(prefix.tail, "#define N 1\nint x;\n");
  EXPECT_EQ(prefix.tail_line, 6U);
  EXPECT_EQ(prefix.quoted_includes, Words{"a.h"});
  EXPECT_EQ(prefix.essence,
            split_source("#include \"a.h\"\r\n\r\n#if X\r\n#include <b>\r\n#endif\r\n").essence);
}

}  // namespace
}  // namespace cukiln
