#include "accelerate/snapshot/snapshot.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include "accelerate/snapshot/neutral_names.hpp"
#include "accelerate/snapshot/residents.hpp"
#include "cache/hook_library.hpp"

namespace cukiln {
namespace {

// Measured on CuTe: 8.6 MB of text becomes 400 MB in cicc and 560 MB in cudafe++.
constexpr std::uint64_t memory_per_prefix_byte = 60;
// With small headers this is most of it: 1.2 MB of text becomes 80 MB in cicc and 190 MB in
// cudafe++.
constexpr std::uint64_t device_front_end_memory = std::uint64_t{16} << 20U;
constexpr std::uint64_t host_front_end_memory = std::uint64_t{128} << 20U;

// PWD would override the neutral folder, and temporary files go where the child works.
Environment snapshot_environment(const Workspace& workspace) {
  Environment variables = workspace.tool_environment();
  variables.unset("PWD");
  variables.unset("MAKEFLAGS");
  variables.set("TMPDIR", ".");
  variables.set(hook::huge_pages_variable, "1");
  variables.set(hook::idle_variable, std::to_string(workspace.options.snapshot_idle_seconds));
  variables.set(hook::store_variable, real_path(workspace.store.folder()));
  if (!variables.find("GLIBC_TUNABLES")) variables.set("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1");
  return variables;
}

Result<hook::CompileReply> request_compile(const Descriptor& connection,
                                           const hook::CompileDescriptors& descriptors,
                                           const Cancellation& cancellation) {
  if (!hook::send_request(connection.get(), hook::Request::compile, descriptors))
    return fail_system("reach", "a snapshot");

  std::array<pollfd, 2> watched{
      {{connection.get(), POLLIN, 0}, {cancellation.descriptor(), POLLIN, 0}}};
  while (poll(watched.data(), watched.size(), -1) <= 0) {
  }
  if (cancellation.requested()) {
    // Hanging up ends the child. Wait for that, so that it writes nothing after the clean-up.
    shutdown(connection.get(), SHUT_WR);
    poll(watched.data(), 1, 200);
    return fail("cancelled");
  }
  hook::CompileReply reply;
  if (recv(connection.get(), &reply, sizeof reply, MSG_WAITALL) != sizeof reply) {
    return fail("the snapshot ended before it answered");
  }
  return reply;
}

// A snapshot read its variables and files when it started, perhaps long ago and for someone else.
Result<> check_still_current(const Recording& recording, const Environment& variables) {
  if (const auto& reason = recording.dependencies.unrepeatable()) return fail("{}", *reason);
  for (const auto& [name, seen] : recording.variables_read) {
    const auto value = variables.find(name);
    if (seen != (value ? fmt::format("{}={}", name, *value) : name)) {
      return fail("it was started with another value of {}", name);
    }
  }
  if (!recording.foreign_writes.empty())
    return fail("it wrote {}", recording.foreign_writes.front());
  return {};
}

}  // namespace

std::string_view refusal_messages(const Error& error) {
  std::string_view text = error.message;
  take_line(text);
  return text;
}

Result<Snapshot> Snapshot::describe(const Workspace& workspace, Words command,
                                    std::string_view prefix) {
  const std::string found = workspace.tool_environment().find_program(command.front());
  struct stat status {};
  if (found.empty() || stat(found.c_str(), &status) != 0)
    return fail("{} is missing", command.front());
  command.front() = absolute_path(found);

  Snapshot snapshot;
  snapshot.prefix_ = prefix;
  snapshot.prefix_digest_ = digest_of(prefix);
  KeyBuilder tool("front end");
  add_ambient_variables(workspace.environment, tool);
  tool.add(command.front())
      .add(Encoder().put(hook::stamp_of(status)).bytes())
      .add(hook_library_image());
  snapshot.tool_ = tool.add(workspace.options.to_terminal ? "terminal" : "").key();
  snapshot.command_ = std::move(command);
  snapshot.module_id_ = given_module_id();
  snapshot.files_ =
      snapshot.makes_device_code() ? Words{neutral_output, neutral_stub} : Words{neutral_host_code};
  snapshot.files_.emplace_back(hook::neutral_module_id);
  return snapshot;
}

Snapshot Snapshot::with_command(Words command, std::string module_id, const Words& more_files,
                                PrefixEdit edit) const {
  Snapshot other = *this;
  other.command_ = std::move(command);
  other.edit_ = edit;
  other.module_id_ = std::move(module_id);
  other.files_.insert(other.files_.end(), more_files.begin(), more_files.end());
  return other;
}

Digest Snapshot::key() const {
  return KeyBuilder("snapshot").add(tool_).add(command_).add(module_id_).add(prefix_digest_).key();
}

std::uint64_t Snapshot::expected_memory() const {
  return prefix_.size() * memory_per_prefix_byte +
         (makes_device_code() ? device_front_end_memory : host_front_end_memory);
}

std::string Snapshot::address(const Store& store) const {
  return resident_address(store, key(), expected_memory());
}

void Snapshot::stop(const Store& store) const { stop_resident(address(store)); }

void Snapshot::stop_if_ready(const Store& store) const { stop_resident_if_ready(address(store)); }

bool Snapshot::is_running(const Store& store) const {
  return connect_to(address(store)).has_value();
}

Result<std::string> Snapshot::prepare_folder(const Workspace& workspace,
                                             std::string_view tail) const {
  std::string folder = TRY(workspace.scratch.make_subfolder());
  TRY(write_file(fmt::format("{}/{}", folder, hook::neutral_input), tail));
  if (!has_word(command_, "--gen_module_id_file")) {
    TRY(write_file(fmt::format("{}/{}", folder, hook::neutral_module_id), module_id_));
  }
  return folder;
}

// Returns a connection. Others can connect from the moment of the bind, and wait in the backlog.
Result<Descriptor> Snapshot::start(const Workspace& workspace, const std::string& folder) const {
  const Descriptor lock =
      TRY(workspace.store.lock(KeyBuilder("start a snapshot").key(), workspace.cancellation));
  const std::string name = address(workspace.store);
  if (auto connection = connect_to(name)) return connection;
  if (!make_room(workspace.store, expected_memory(), workspace.options.snapshot_memory)) {
    return fail("it would not fit in CUKILN_SNAPSHOT_MEMORY");
  }
  const Descriptor listener = TRY(listen_at(name));
  const Descriptor nothing = TRY(open_file("/dev/null", O_RDONLY));
  const Descriptor out = TRY(make_memory_file());
  const Descriptor err = TRY(make_memory_file());
  const Descriptor prefix =
      TRY(edit_ != nullptr ? make_memory_file(edit_(prefix_)) : make_memory_file(prefix_));
  const Descriptor record = TRY(make_memory_file());
  const pid_t starter = TRY(spawn({command_, snapshot_environment(workspace), folder},
                                  {.descriptors = {{nothing.get(), STDIN_FILENO},
                                                   {out.get(), STDOUT_FILENO},
                                                   {err.get(), STDERR_FILENO},
                                                   {listener.get(), hook::listener_descriptor},
                                                   {prefix.get(), hook::prefix_descriptor},
                                                   {record.get(), hook::record_descriptor}},
                                   .own_session = true}));
  wait_for_exit(starter);
  return connect_to(name);
}

Result<Products> Snapshot::run(Workspace& workspace, std::string_view tail) const {
  const std::string folder = TRY(prepare_folder(workspace, tail));
  auto running = connect_to(address(workspace.store));
  const bool was_running = running.has_value();
  const Descriptor connection = was_running ? std::move(*running) : TRY(start(workspace, folder));

  const Descriptor place = TRY(open_file(folder, O_RDONLY | O_DIRECTORY));
  const Descriptor out = TRY(make_memory_file());
  const Descriptor err = TRY(make_memory_file());
  const Descriptor record = TRY(make_memory_file());
  const auto reply = TRY(request_compile(
      connection, {place.get(), out.get(), err.get(), record.get(), -1}, workspace.cancellation));
  // Now that its true size is known.
  if (!was_running) make_room(workspace.store, 0, workspace.options.snapshot_memory);

  Products products{
      .messages = {TRY(read_whole(out, "messages")), TRY(read_whole(err, "messages"))},
      .cpu_seconds = static_cast<double>(reply.cpu_nanoseconds) / 1e9};
  Recording recording = read_record(TRY(read_whole(record, "the record")),
                                    {workspace.environment, workspace.scratch.path(), true, false});
  if (const auto current = check_still_current(recording, snapshot_environment(workspace));
      !current) {
    stop(workspace.store);
    return tl::unexpected(current.error());
  }
  if (reply.status != 0) {
    return fail("{} refused the source\n{}", base_name(command_.front()), products.messages.err);
  }
  products.dependencies = std::move(recording.dependencies);
  for (const std::string& name : files_) {
    products.files.push_back(TRY(read_produced_file(fmt::format("{}/{}", folder, name), name)));
  }
  check_module_id_repeats(products.content_of(hook::neutral_module_id), products.dependencies);
  if (was_running) workspace.reused("snapshot");
  // With a host pass, that pass takes longer than this one, and needs the memory.
  if (was_running && makes_device_code() && has_word(command_, "--gen_module_id_file")) {
    ask_for_standby(workspace.store, address(workspace.store), workspace.options.snapshot_memory);
  }
  return products;
}

Result<Products> Snapshot::compile(Workspace& workspace, std::string_view tail) const {
  const Digest request = KeyBuilder("neutral compile").add(key()).add(tail).key();
  Products products = TRY(workspace.cache.find_or_make(request, workspace.cancellation,
                                                       [&] { return run(workspace, tail); }));
  if (products.from_store) workspace.reused("stage");
  return products;
}

}  // namespace cukiln
