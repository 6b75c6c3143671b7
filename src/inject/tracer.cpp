#include "inject/tracer.hpp"

#include <unistd.h>

#include <algorithm>

namespace cukiln::inject {
namespace {

constexpr int virtual_architecture = 5;
constexpr int real_architecture = 6;
constexpr int sm_count = 16;

std::atomic<Tracer*> tracer =
    nullptr;  // Never destroyed: kernels are launched during the exit too.
thread_local bool is_inside = false;

bool is_being_captured(Handle stream) {
  int status = 0;
  return call("cuStreamIsCapturing", stream, &status) != 0 || status != 0;
}

// The stream pauses until the launch is queued too, or the host's delay would count as the
// kernel's.
void start_timing(Pending& pending, Handle stream) {
  void (*const pause)(void*) = [](void*) { usleep(500); };
  pending.start = ask<Handle>("cuEventCreate", 0U);
  pending.end = ask<Handle>("cuEventCreate", 0U);
  must("cuLaunchHostFunc", stream, pause, Handle{});
  must("cuEventRecord", pending.start, stream);
}

std::uint32_t blocks_per_sm(Handle function, const Shape& shape) {
  int blocks = 0;
  call("cuOccupancyMaxActiveBlocksPerMultiprocessor", &blocks, function, shape.threads(),
       std::size_t{shape.shared_bytes});
  return blocks;
}

// With room for twice the most that a warp of this kernel has recorded, or at first for plenty.
Area allocate_area(const Shape& shape, std::uint64_t most_so_far, std::uint64_t bytes_held,
                   Handle stream) {
  constexpr std::uint64_t most_warps = 1U << 18U;
  constexpr std::uint64_t first_bytes = 256U << 20U;
  constexpr std::uint64_t least_capacity = 64;
  std::size_t free = 0;
  std::size_t total = 0;
  must("cuMemGetInfo_v2", &free, &total);
  const std::uint64_t warps = shape.warps_in_block();
  const std::uint64_t slots = std::min(shape.blocks(), most_warps / warps) * warps;
  const std::uint64_t row = slots * sizeof(Record);
  if (free / 8 < bytes_held + row)
    throw std::runtime_error(
        "the buffers would take over an eighth of the free memory. Try --kernel");
  const std::uint64_t wanted = most_so_far > 0 ? 2 * most_so_far : first_bytes / row;
  const std::uint64_t capacity = std::min(
      {std::max(wanted, least_capacity), (free / 8 - bytes_held) / row, most_records / slots});
  const auto lives =
      ask<Address>("cuMemAllocAsync", slots * sizeof(WarpLife) + capacity * row, stream);
  must("cuMemsetD8Async", lives, 0U, slots * sizeof(WarpLife), stream);
  return {lives, lives + slots * sizeof(WarpLife), static_cast<std::uint32_t>(slots),
          static_cast<std::uint32_t>(slots * capacity)};
}

}  // namespace

Tracer::Tracer(const Session& session) : session_(session), process_(getpid()), drain_(session) {
  // The runtime and the driver have registered theirs by now, so this one runs first.
  std::atexit(finish);
}

Status Tracer::launch(const Launch& launch) {
  const Session* session = Session::current();
  if (session == nullptr || is_inside || launch.shape.blocks() * launch.shape.threads() == 0)
    return launch.start_as_it_is();
  static Tracer* const self = tracer = new Tracer(*session);
  is_inside = true;
  const std::optional<Status> status = self->intercept(launch);
  is_inside = false;
  return status ? *status : launch.start_as_it_is();
}

void Tracer::finish() {
  if (Tracer* self = tracer; self != nullptr && self->process_ == getpid()) self->drain_.finish();
}

void Tracer::forget(Handle module_or_library) {
  Tracer* self = tracer;
  const std::shared_ptr<Image> image = Images::all().find(module_or_library);
  if (self == nullptr || is_inside || image == nullptr) return;
  const std::lock_guard lock(self->mutex_);
  std::erase_if(self->kernels_,
                [&](const auto& entry) { return entry.second.original.image == image; });
}

Status Tracer::show_original(KernelNode& node) {
  Tracer* self = tracer;
  if (self == nullptr) return 0;
  const std::lock_guard lock(self->mutex_);
  const auto entry = self->originals_.find(node.function);
  if (entry == self->originals_.end()) return 0;
  // The runtime knows a kernel only by the handles that the driver would show, so it is asked.
  KernelNode own{entry->second,   node.grid, node.block, node.shared_bytes,
                 node.parameters, nullptr,   nullptr,    nullptr};
  Handle graph = nullptr;
  Handle made = nullptr;
  Status status = call("cuGraphCreate", &graph, 0U);
  if (status != 0) return status;
  status = call("cuGraphAddKernelNode_v2", &made, graph, Handle{}, std::size_t{0}, &own);
  if (status == 0) status = call("cuGraphKernelNodeGetParams_v2", made, &own);
  std::tie(node.function, node.kernel, node.context) =
      std::tie(own.function, own.kernel, own.context);
  call("cuGraphDestroy", graph);
  return status;
}

std::optional<Status> Tracer::intercept(const Launch& launch) {
  std::uint64_t context = 0;
  if (call("cuCtxGetId", Handle{}, &context) != 0) return std::nullopt;
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = kernels_.try_emplace({context, launch.function});
  Kernel& kernel = entry->second;
  if (!is_new && !kernel.copy) return std::nullopt;
  try {
    const OutsideCapture outside;
    if (is_new) meet(kernel, launch, context);
    if (!kernel.copy || kernel.launches++ < session_.skip) return std::nullopt;
    return session_.mode == Mode::trace ? trace(kernel, launch) : sample(kernel, launch, context);
  } catch (const std::exception& error) {
    const std::string outcome = session_.mode == Mode::sample ? "Not sampled: " : "Not traced: ";
    session_.note(kernel.original.name, outcome + error.what() + ".");
    kernel.copy.reset();
    return std::nullopt;
  }
}

void Tracer::meet(Kernel& kernel, const Launch& launch, std::uint64_t context) {
  const Original& original = kernel.original = Original::of(launch.function);
  append_to_file(session_.folder + launched_file, original.name + '\n');
  if (session_.mode == Mode::list) return;
  const auto attribute = [&](int which) {
    return std::to_string(ask<int>("cuFuncGetAttribute", which, original.function));
  };
  const std::vector<std::string> answer =
      session_.probe({original.image ? original.image->file_in(session_.folder) : "", original.name,
                      attribute(virtual_architecture), attribute(real_architecture),
                      std::to_string(launch.shape.threads())});
  if (answer.empty()) return;
  if (session_.mode == Mode::sample && !samplers_[context])
    samplers_[context] =
        std::make_unique<StallSampler>(ask<Handle>("cuCtxGetCurrent"), session_.cupti);
  kernel.copy.emplace(original, answer, session_.mode == Mode::trace ? probed_file : plain_file);
  originals_[kernel.copy->function()] = launch.function;
}

// Launches with probes and without take turns, which shows what the probes cost.
std::optional<Status> Tracer::trace(Kernel& kernel, const Launch& launch) {
  if (launch.is_graph_node || is_being_captured(launch.stream)) {
    if (kernel.traced_in_graphs == session_.launches) return std::nullopt;
    ++kernel.traced_in_graphs;
    start_with_probes(kernel, launch, true);
    return 0;
  }
  if (kernel.timed == session_.launches) return std::nullopt;
  if (kernel.timed == kernel.traced) {
    ++kernel.traced;
    start_with_probes(kernel, launch, false);
    return 0;
  }
  ++kernel.timed;
  Pending pending{kernel.original.name,
                  kernel.copy->folder(),
                  {.area = {}, .shape = launch.shape},
                  ask<Handle>("cuCtxGetCurrent")};
  start_timing(pending, launch.stream);
  const Status status = launch.start_as_it_is();
  if (status == 0 && call("cuEventRecord", pending.end, launch.stream) == 0)
    drain_.add(std::move(pending));
  return status;
}

// Throws only if nothing was launched.
void Tracer::start_with_probes(const Kernel& kernel, const Launch& launch, bool is_in_graph) {
  const KernelCopy& copy = *kernel.copy;
  const Shape& shape = launch.shape;
  // Copying them would add nodes, and the program could no longer update its graph.
  if (is_in_graph && copy.has_constants())
    throw std::runtime_error("it reads constant memory, and is in a graph");
  copy.take_attributes(kernel.original);
  Pending pending{kernel.original.name, copy.folder(), {}, ask<Handle>("cuCtxGetCurrent")};
  LaunchHeader& header = pending.header = {
      .area = {},
      .shape = shape,
      .sms = ask<std::uint32_t>("cuDeviceGetAttribute", sm_count, ask<int>("cuCtxGetDevice")),
      .plain_blocks_per_sm = blocks_per_sm(kernel.original.function, shape),
      .probed_blocks_per_sm = blocks_per_sm(copy.function(), shape)};
  if (const std::uint64_t needed = (shape.blocks() + header.sms - 1) / header.sms;
      header.probed_blocks_per_sm < needed && needed <= header.plain_blocks_per_sm)
    throw std::runtime_error(
        "with probes its blocks no longer all fit at once, and they may wait for each other");
  std::vector<void*> parameters = copy.parameters(launch.parameters, launch.extra);
  parameters.push_back(&header.area);
  pending.most_records = kernel.most_records;
  copy.take_constants(launch.stream);
  if (is_in_graph) {
    const SideStream stream;
    header.area = allocate_area(shape, *kernel.most_records, bytes_in_graphs_, stream.get());
    bytes_in_graphs_ += header.area.limit * sizeof(Record);
    stream.wait();
  } else {
    header.area = allocate_area(shape, *kernel.most_records, 0, launch.stream);
    start_timing(pending, launch.stream);
  }
  if (const Status status = launch.start(copy.function(), parameters.data(), nullptr)) {
    if (!is_in_graph) call("cuMemFreeAsync", header.area.lives, launch.stream);
    throw_driver_error("the launch", status);
  }
  if (is_in_graph || call("cuEventRecord", pending.end, launch.stream) == 0)
    drain_.add(std::move(pending));
}

std::optional<Status> Tracer::sample(Kernel& kernel, const Launch& launch, std::uint64_t context) {
  if (kernel.traced == session_.launches || launch.is_graph_node ||
      is_being_captured(launch.stream))
    return std::nullopt;
  ++kernel.traced;
  const KernelCopy& copy = *kernel.copy;
  StallSampler& sampler = *samplers_[context];
  copy.take_attributes(kernel.original);
  copy.take_constants(launch.stream);
  must("cuStreamSynchronize", launch.stream);
  sampler.start();
  const Status status = launch.start(copy.function(), launch.parameters, launch.extra);
  call("cuStreamSynchronize", launch.stream);
  try {
    std::string lines;
    for (const auto& [offset, reason, samples] : sampler.stop(kernel.original.name))
      lines += std::to_string(offset) + ' ' + reason + ' ' + std::to_string(samples) + '\n';
    append_to_file(copy.folder() + stalls_file, lines);
  } catch (const std::exception& error) {
    session_.note(kernel.original.name, std::string("Not sampled: ") + error.what() + ".");
  }
  return status;
}

}  // namespace cukiln::inject
