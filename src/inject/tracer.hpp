// Decides, for each launch, whether the kernel itself runs or its copy.
#pragma once

#include <functional>
#include <optional>

#include "inject/drain.hpp"
#include "inject/kernel_copy.hpp"
#include "inject/stall_sampler.hpp"

namespace cukiln::inject {

struct Launch {
  Handle function;
  Shape shape;
  Handle stream;
  void** parameters;
  void** extra;
  std::function<Status(Handle function, void** parameters, void** extra)> start;
  bool is_graph_node = false;

  [[nodiscard]] Status start_as_it_is() const { return start(function, parameters, extra); }
};

class Tracer {
 public:
  static Status launch(const Launch& launch);
  // Before a context or the process ends.
  static void finish();
  // Before its kernels' handles can be given to others.
  static void forget(Handle module_or_library);
  // If a graph's node has a copy, puts the program's own kernel in its place.
  static Status show_original(KernelNode& node);

 private:
  struct Kernel {
    Original original{};
    std::optional<KernelCopy> copy{};
    unsigned launches = 0;
    unsigned traced = 0;
    unsigned traced_in_graphs = 0;
    unsigned timed = 0;
    std::shared_ptr<std::atomic<std::uint32_t>> most_records =
        std::make_shared<std::atomic<std::uint32_t>>(0);
  };

  explicit Tracer(const Session& session);

  // Nothing if the kernel is still to be launched.
  std::optional<Status> intercept(const Launch& launch);
  void meet(Kernel& kernel, const Launch& launch, std::uint64_t context);
  std::optional<Status> trace(Kernel& kernel, const Launch& launch);
  void start_with_probes(const Kernel& kernel, const Launch& launch, bool is_in_graph);
  std::optional<Status> sample(Kernel& kernel, const Launch& launch, std::uint64_t context);

  const Session& session_;
  const pid_t process_;
  Drain drain_;
  std::mutex mutex_;
  std::map<std::pair<std::uint64_t, Handle>, Kernel> kernels_;  // By the context's id.
  std::map<Handle, Handle> originals_;  // What the program launched, by its copy.
  std::uint64_t bytes_in_graphs_ = 0;   // Which are never freed.
  std::map<std::uint64_t, std::unique_ptr<StallSampler>> samplers_;
};

}  // namespace cukiln::inject
