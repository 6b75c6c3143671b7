#include "tools/kernel/bundle.hpp"

#include "store/entry.hpp"
#include "tile/bytecode.hpp"
#include "toolchain/gcc_arguments.hpp"
#include "toolchain/locate.hpp"

namespace cukiln {
namespace {

constexpr std::string_view bundle_magic = "cukiln kernels\n";
constexpr std::uint32_t bundle_version = 2;
// A record starts with it from version 2 on, and before that with its key.
constexpr std::string_view record_mark = "2";

Digest offered_key(const std::string& key) {
  return KeyBuilder("offered kernel", KeyLife::lasting).add(key).key();
}
Digest imported_key(const std::string& key) {
  return KeyBuilder("imported kernel", KeyLife::lasting).add(key).key();
}
std::string list_of(const Store& store) { return store.folder() + "/kernels"; }

bool is_kernel_key(std::string_view text) {
  return text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string encode_record(const KernelRecord& record) {
  return Encoder()
      .put_text(record_mark)
      .put_text(record.key)
      .put_text(record.ir)
      .put_text(record.entry)
      .put_text(record.cubin)
      .put_text(record.log)
      .put_text(record.headers)
      .put_text(record.maker)
      .bytes();
}

std::optional<KernelRecord> decode_record(Decoder& decoder) {
  const auto next = [&] { return std::string(decoder.get_text()); };
  const std::string first = next();
  const bool is_marked = first == record_mark;
  KernelRecord record{is_marked ? next() : first, next(), next(), next(), next(), next(),
                      is_marked ? next() : ""};
  return decoder.ok() && is_kernel_key(record.key) ? std::optional(std::move(record))
                                                   : std::nullopt;
}

Result<> put_listed(const Store& store, const Digest& key, const std::string& name,
                    std::string_view bytes) {
  TRY(store.put(key, bytes));
  TRY(make_folders(list_of(store), 0700));
  return write_file(list_of(store) + "/" + name, "");
}

// Tile IR comes from NVIDIA's tools alone.
bool is_retired(const KernelRecord& record) {
  return record.maker != own_identity() && !has_tile_magic(record.ir);
}

bool is_system_header(std::string_view path) {
  return starts_with_one_of(path, {"/usr/include/", "/usr/lib/gcc/"});
}

// Programs, libraries and their own data, which may differ where a kernel is only loaded.
bool is_tool_file(std::string_view path) {
  const std::string_view name = base_name(path);
  return name.ends_with(".so") || contains(name, ".so.") || name.ends_with(".bc") ||
         contains(path, "/locale") || contains(path, "/gconv/") || path.starts_with("/etc/") ||
         is_cxx_compiler_name(name) ||
         is_one_of(name, {"gcc", "nvcc", "nvcc.profile", "cicc", "ptxas", "cudafe++", "tileiras",
                          "cc1", "cc1plus", "specs", "sh", "lto-wrapper", "as"});
}

// A variable's name has this before it.
constexpr char variable_mark = '$';

}  // namespace

std::optional<std::string> changed_input(const KernelRecord& record, const std::string& folder,
                                         const Environment& environment, bool with_system) {
  for (Decoder inputs(record.headers); inputs.has_more();) {
    const std::string name(inputs.get_text());
    const auto digest = inputs.get<Digest>();
    if (!with_system && is_system_header(name)) continue;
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

std::string own_inputs(const Dependencies& dependencies, const std::string& nvcc,
                       const Environment& environment) {
  // With Debian's packages it is /usr, and with conda's it holds other libraries too.
  const std::string toolkit = real_path(find_toolkit(nvcc, environment) + "/targets");
  const std::string own_folder =
      toolkit.empty() ? folder_of(real_path(find_toolkit(nvcc, environment) + "/nvvm")) : toolkit;
  std::map<std::string, bool> known;
  const auto is_own = [&](const std::string& folder) {
    const auto [at, is_new] = known.try_emplace(folder);
    if (is_new)
      at->second =
          !contains(own_folder.substr(1), "/") || !is_inside(real_path(folder), own_folder);
    return at->second;
  };
  std::map<std::string, Digest> inputs;
  for (const Fact& fact : dependencies.facts()) {
    const bool is_file = fact.kind == Fact::Kind::file || fact.kind == Fact::Kind::large_file;
    if (is_file && is_own(folder_of(fact.subject)) && !is_tool_file(fact.subject))
      inputs.emplace(fact.subject, fact.kind == Fact::Kind::file
                                       ? fact.content
                                       : digest_of(read_file(fact.subject).value_or("")));
    if (fact.kind != Fact::Kind::absent || !is_own(fact.subject)) continue;
    for (const std::string& name : fact.names) {
      if (!is_tool_file(fact.subject + "/" + name))
        inputs.emplace(fact.subject + "/" + name, Digest{});
    }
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

Result<KernelRecord> find_imported_kernel(const Store& store, const std::string& key,
                                          const Environment& environment, bool can_compile) {
  const std::string bytes = store.get(imported_key(key)).value_or("");
  Decoder decoder(bytes);
  auto record = decode_record(decoder);
  if (!record) return decline(because::not_applicable);
  if (is_retired(*record))
    return decline(
        because::new_command,
        "another release of cukiln compiled the imported kernel; export it with this one");
  if (const auto change = changed_input(*record, ".", environment, can_compile))
    return decline(because::changed_input, "the imported kernel was compiled with another {}",
                   *change);
  return std::move(*record);
}

std::size_t Bundle::count_retired() const {
  return std::count_if(kernels.begin(), kernels.end(), is_retired);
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
    if (!change) change = changed_input(*record, ".", {}, false);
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
