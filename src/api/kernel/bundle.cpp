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

Result<> put_listed(const Store& store, const Digest& key, const std::string& name,
                    std::string_view bytes) {
  TRY(store.put(key, bytes));
  TRY(make_folders(list_of(store)));
  return write_file(list_of(store) + "/" + name, "");
}

// A variable's name has this before it.
constexpr char variable_mark = '$';

// What is absent here is no change. Relative paths start at `folder`.
std::optional<std::string> changed_input(const KernelRecord& record, const std::string& folder,
                                         const Environment& environment) {
  for (Decoder inputs(record.headers); inputs.has_more();) {
    const std::string name(inputs.get_text());
    const auto digest = inputs.get<Digest>();
    if (name.starts_with(variable_mark)) {
      if (environment.find(name.substr(1)) &&
          variable_digest(environment, name.substr(1)) != digest)
        return name;
    } else if (const auto content =
                   read_file(name.starts_with('/') ? name : fmt::format("{}/{}", folder, name));
               content && digest_of(*content) != digest) {
      return name;
    }
  }
  return std::nullopt;
}

}  // namespace

std::string own_inputs(const Dependencies& dependencies, const std::string& nvcc,
                       const Environment& environment) {
  Words foreign{
      "/usr", "/lib", "/lib64", "/bin", "/sbin", "/etc", folder_of(folder_of(real_path(nvcc)))};
  for (const char* name : {"PATH", "LD_LIBRARY_PATH"}) {
    for (std::string& folder : split(environment.get(name), ':')) {
      if (folder.starts_with('/')) foreign.push_back(std::move(folder));
    }
  }
  const std::string here = current_folder();
  const auto is_own = [&](const std::string& path) {
    const std::string normal = normal_path(path) + "/";
    const auto holds_it = [&](const std::string& folder) {
      return normal.starts_with(folder + "/");
    };
    return !path.starts_with('/') || holds_it(here) ||
           std::none_of(foreign.begin(), foreign.end(), holds_it);
  };
  std::map<std::string, Digest> inputs;
  for (const Fact& fact : dependencies.facts()) {
    if (fact.kind == Fact::Kind::file && is_own(fact.subject))
      inputs.emplace(fact.subject, fact.content);
    if (fact.kind != Fact::Kind::absent || !is_own(fact.subject)) continue;
    for (const std::string& name : fact.names) inputs.emplace(fact.subject + "/" + name, Digest{});
  }
  for (const char* name :
       {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "CPATH", "CPLUS_INCLUDE_PATH"})
    inputs.emplace(variable_mark + std::string(name), variable_digest(environment, name));
  Encoder encoder;
  for (const auto& [name, content] : inputs) encoder.put_text(name).put(content);
  return encoder.bytes();
}

void offer_kernel(const Store& store, const KernelRecord& record) {
  const std::string bytes = encode_record(record) + current_folder();
  if (store.get(offered_key(record.key)) != bytes)
    put_listed(store, offered_key(record.key), record.key, bytes);
}

std::optional<KernelRecord> find_imported_kernel(const Store& store, const std::string& key,
                                                 const Environment& environment) {
  const std::string bytes = store.get(imported_key(key)).value_or("");
  Decoder decoder(bytes);
  auto record = decode_record(decoder);
  return record && !changed_input(*record, ".", environment) ? record : std::nullopt;
}

Result<Bundle> Bundle::collect(const Store& store, Words keys) {
  const bool wants_all = keys.empty();
  if (wants_all) keys = list_folder(list_of(store));
  Bundle bundle;
  for (const std::string& key : keys) {
    auto bytes = store.get(offered_key(key));
    if (!bytes) bytes = store.get(imported_key(key)).value_or("");
    Decoder decoder(*bytes);
    auto record = decode_record(decoder);
    if (!record && wants_all) continue;
    if (!record)
      return fail("the store has no kernel {}; give the l1 key of one whose cubin was made", key);
    // Where it was compiled, and here: another checkout may have made the same request.
    auto change =
        decoder.has_more() ? changed_input(*record, std::string(decoder.rest()), {}) : std::nullopt;
    if (!change) change = changed_input(*record, ".", {});
    if (change) {
      bundle.left_out.push_back(fmt::format(
          "{} has changed since {} was compiled; compile it again", *change, record->entry));
    } else {
      bundle.kernels.push_back(std::move(*record));
    }
  }
  if (!bundle.left_out.empty() && (!wants_all || bundle.kernels.empty()))
    return fail("{}", bundle.left_out.front());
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
