#include "api/kernel/bundle.hpp"

#include "store/entry.hpp"

namespace cukiln {
namespace {

constexpr std::string_view bundle_magic = "cukiln kernels\n";
constexpr std::uint32_t bundle_version = 1;

Digest offered_key(const std::string& key) { return KeyBuilder("offered kernel").add(key).key(); }
Digest imported_key(const std::string& key) { return KeyBuilder("imported kernel").add(key).key(); }
std::string list_of(const Store& store) { return store.folder() + "/kernels"; }

bool is_kernel_key(std::string_view text) {
  return text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string encode_record(const KernelRecord& record) {
  return Encoder()
      .put_text(record.key)
      .put_text(record.ir)
      .put_text(record.entry)
      .put_text(record.cubin)
      .put_text(record.log)
      .put_text(record.headers)
      .bytes();
}

std::optional<KernelRecord> decode_record(Decoder& decoder) {
  const auto next = [&] { return std::string(decoder.get_text()); };
  KernelRecord record{next(), next(), next(), next(), next(), next()};
  return decoder.ok() && is_kernel_key(record.key) ? std::optional(std::move(record))
                                                   : std::nullopt;
}

std::optional<KernelRecord> read_record_at(const Store& store, const Digest& key) {
  const std::string bytes = store.get(key).value_or("");
  Decoder decoder(bytes);
  return decode_record(decoder);
}

Result<> put_listed(const Store& store, const Digest& key, const std::string& name,
                    std::string_view bytes) {
  TRY(store.put(key, bytes));
  TRY(make_folders(list_of(store)));
  return write_file(list_of(store) + "/" + name, "");
}

}  // namespace

std::string own_headers(const NvccArguments& arguments, const Dependencies& dependencies) {
  std::map<std::string, std::string> folders;  // As given, by their normal paths.
  for (const NvccOption& option : arguments.options()) {
    if (option.name != "include-path") continue;
    for (const std::string& folder : split(option.value, ','))
      folders.emplace(normal_path(folder + "/"), folder);
  }
  std::map<std::string, Digest> headers;
  for (const Fact& fact : dependencies.facts()) {
    if (fact.kind != Fact::Kind::file || folders.empty()) continue;
    const std::string path = normal_path(fact.subject);
    for (const auto& [normal, given] : folders) {
      if (path.starts_with(normal))
        headers.emplace(given + "/" + path.substr(normal.size()), fact.content);
    }
  }
  Encoder encoder;
  for (const auto& [path, content] : headers) encoder.put_text(path).put(content);
  return encoder.bytes();
}

void offer_kernel(const Store& store, const KernelRecord& record) {
  const std::string bytes = encode_record(record);
  if (store.get(offered_key(record.key)) != bytes)
    put_listed(store, offered_key(record.key), record.key, bytes);
}

std::optional<KernelRecord> find_imported_kernel(const Store& store, const std::string& key) {
  auto record = read_record_at(store, imported_key(key));
  if (!record) return std::nullopt;
  for (Decoder headers(record->headers); headers.has_more();) {
    const auto content = read_file(std::string(headers.get_text()));
    if (const auto digest = headers.get<Digest>(); content && digest_of(*content) != digest)
      return std::nullopt;
  }
  return record;
}

Result<Bundle> Bundle::collect(const Store& store, Words keys) {
  const bool wants_all = keys.empty();
  if (wants_all) keys = list_folder(list_of(store));
  Bundle bundle;
  for (const std::string& key : keys) {
    auto record = read_record_at(store, offered_key(key));
    if (!record) record = read_record_at(store, imported_key(key));
    if (record) bundle.kernels.push_back(std::move(*record));
    if (!record && !wants_all)
      return fail("the store has no kernel {}; give the l1 key of one whose cubin was made", key);
  }
  if (bundle.kernels.empty())
    return fail("the store {} has no kernel; ask KernelCompiler for a cubin first", store.folder());
  return bundle;
}

Result<std::string> Bundle::encode() const {
  std::string records;
  for (const KernelRecord& record : kernels) records += encode_record(record);
  return fmt::format("{}{}{}", bundle_magic, Encoder().put(bundle_version).bytes(),
                     TRY(pack_entry({}, records)));
}

Result<Bundle> Bundle::decode(std::string_view bytes) {
  Decoder header(bytes);
  if (header.take(bundle_magic.size()) != bundle_magic)
    return fail("it was not made by `cukiln export`");
  if (const auto version = header.get<std::uint32_t>(); version > bundle_version)
    return fail("it has version {}; use a newer cukiln", version);
  const auto records = unpack_entry({}, header.rest());
  if (!records) return fail("it is truncated or damaged; export it again");
  Bundle bundle;
  for (Decoder decoder(*records); decoder.has_more();) {
    auto record = decode_record(decoder);
    if (!record) return fail("it is damaged; export it again");
    bundle.kernels.push_back(std::move(*record));
  }
  return bundle;
}

Result<> Bundle::import_into(const Store& store) const {
  TRY(store.prepare());
  for (const KernelRecord& record : kernels)
    TRY(put_listed(store, imported_key(record.key), record.key, encode_record(record)));
  store.trim();
  return {};
}

}  // namespace cukiln
