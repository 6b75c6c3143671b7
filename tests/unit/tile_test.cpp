#include "generators.hpp"
#include "tile/tileiras.hpp"
#include "tools/kernel/bundle.hpp"
#include "tools/kernel/request.hpp"

namespace cukiln {
namespace {

TEST(CutileCache, EntryIsTheKnownOne) {
  const std::string entry = CutileRequest{"abc", {}, "sm_120", 3, "fp"}.entry("cubin");
  EXPECT_EQ(entry.size(), 109);
  EXPECT_EQ(sha256_hex(entry), "330c314cf137d3ee902dcc9f1e2f2b051be88ced9b98d4fe6dc189589443189e");
}

RC_GTEST_PROP(KernelKey, DiffersWhenAnyPartDoes, ()) {
  const auto text = rc::gen::resize(2, text_of({"a", ","}));
  const auto words = rc::gen::resize(2, rc::gen::container<Words>(text));
  using Strides = std::map<std::string, std::vector<std::int64_t>>;
  const auto strides = rc::gen::element(Strides{}, Strides{{"a", {1}}}, Strides{{"a", {1, 1}}},
                                        Strides{{"a", {1}}, {"b", {1}}});
  const auto parts =
      rc::gen::tuple(text, text, text, text, words, words, strides, rc::gen::inRange(0, 4));
  const auto key_of = [](const auto& chosen) {
    KernelRequest request = KernelRequest::of(std::get<0>(chosen), false, std::get<1>(chosen));
    std::tie(std::ignore, std::ignore, request.path, request.target, request.generics,
             request.options, request.strides, request.opt_level) = chosen;
    return request.key().public_key();
  };
  const auto one = *parts;
  const auto donor = *parts;
  const auto check = [&]<std::size_t Part>() {
    auto other = one;
    std::get<Part>(other) = std::get<Part>(donor);
    RC_ASSERT((key_of(one) == key_of(other)) == (one == other));
  };
  [&]<std::size_t... Parts>(std::index_sequence<Parts...>) {
    (check.template operator()<Parts>(), ...);
  }
  (std::make_index_sequence<8>());
}

RC_GTEST_PROP(TileBytecode, IsRefusedWhereverItIsCut, ()) {
  std::string bytecode("\x7fTileIR\0\x0d\x02\0\0", 12);
  for (const std::string& payload : *rc::gen::resize(20, rc::gen::arbitrary<Words>())) {
    bytecode += {'\x83', static_cast<char>(payload.size()), '\x04'};
    bytecode.append(-bytecode.size() % 4, '\xcb').append(payload);
  }
  bytecode += '\0';
  RC_ASSERT(read_tile_version(bytecode).has_value());
  RC_ASSERT(
      !read_tile_version(bytecode.substr(0, *rc::gen::inRange<std::size_t>(0, bytecode.size()))));
}

RC_GTEST_PROP(Bundle, ComesBackWholeOrNotAtAll, (const std::string& ir, const std::string& cubin)) {
  std::string bytes = Bundle{{{sha256_hex(ir), ir, "k", cubin, "", ""}}}.encode().value();
  const KernelRecord record = Bundle::decode(bytes).value().kernels.at(0);
  RC_ASSERT(record.ir == ir && record.cubin == cubin);
  bytes[*rc::gen::inRange<std::size_t>(0, bytes.size())] ^= 0x10;
  RC_ASSERT(!Bundle::decode(bytes));
}

TEST(TileirasCommand, LeavesUnknownEffectsToTileiras) {
  EXPECT_EQ(TileirasCommand::read({"a", "-o=b", "-arch", "sm_90", "-O2"})->flags,
            Words({"--arch", "sm_90", "-O2"}));
  for (const Words& words :
       {Words{"a", "-o", "b", "-l", "c"}, {"a", "b", "-o", "c"}, {"a", "-o"}, {"-", "-o", "b"}})
    EXPECT_FALSE(TileirasCommand::read(words));
}

}  // namespace
}  // namespace cukiln
