#include "base/scratch_folder.hpp"
#include "generators.hpp"
#include "prefix/varying_macros.hpp"
#include "toolchain/gcc_arguments.hpp"

namespace cukiln {
namespace {

RC_GTEST_PROP(GccRule, ReadsBackAsWritten, ()) {
  Words headers = *rc::gen::container<Words>(text_of({"a", "a-long-folder/", "\\ b", ".h"}));
  std::erase(headers, "");
  const std::string rule =
      write_rule({{}, "my main.cpp", "./main.o", "", "", "./main.o"}, headers).value();
  headers.insert(headers.begin(), "my\\ main.cpp");
  RC_ASSERT(rule.starts_with("main.o:"));
  RC_ASSERT(read_prerequisites(rule) == headers);
}

RC_GTEST_PROP(GccCommand, LosesNoWord, ()) {
  Words words = *rc::gen::resize(
      4, rc::gen::container<Words>(rc::gen::elementOf(
             Words{"-I", "-D", "-O2", "-o", "-MF", "-MD", "b.cpp", "-E", "@file", "x"})));
  words.insert(words.begin(), {"-c", "a.cpp", "-o", "a.o"});
  const auto compile = GccCompile::read(words);
  if (!compile) return;
  RC_ASSERT(compile->source == "a.cpp" && compile->object == "a.o");
  RC_ASSERT(words.size() == 4 + compile->flags.size() + (compile->dependency_flag.empty() ? 0 : 3));
}

RC_GTEST_PROP(VaryingMacrosKey, LeavesOutOnlyTheValuesThatItNames, ()) {
  static const auto scratch = ScratchFolder::create(Environment::current()).value();
  const Store store(scratch->make_subfolder().value(), 1 << 20);
  const auto flags = rc::gen::container<Words>(
      2, rc::gen::elementOf(Words{"-DA=1", "-DA=2", "-DB", "-DB=3", "-UA", "-DF(x)=x", "-DF(x)="}));
  const Words left = *flags;
  const Words right = *flags;
  const VaryingMacros first(store, {}, left);
  const VaryingMacros second(store, {}, right);
  RC_ASSERT(first.names().empty());
  RC_ASSERT((first.key() == second.key()) == (left == right));
  if (VaryingMacros(store, {}, left).key() != second.key()) return;
  for (std::size_t i = 0; i < left.size(); ++i)
    RC_ASSERT(left[i] == right[i] || has_word(second.names(), left[i].substr(2, 1)));
}

}  // namespace
}  // namespace cukiln
