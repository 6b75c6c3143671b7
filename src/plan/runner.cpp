#include "plan/runner.hpp"

#include <sys/file.h>

#include <condition_variable>
#include <mutex>
#include <thread>

namespace cukiln {
namespace {

constexpr std::uint64_t mebibyte = 1U << 20U;

// Typical of a template-heavy kernel.
std::uint64_t expected_memory(StageKind kind) {
  switch (kind) {
    case StageKind::device_front_end:
      return 2048 * mebibyte;
    case StageKind::host_front_end:
    case StageKind::assemble:
      return 768 * mebibyte;
    case StageKind::host_compile:
      return 512 * mebibyte;
    default:
      return 128 * mebibyte;
  }
}

class Runner {
 public:
  Runner(const Plan& plan, JobSlots& slots, Cancellation& cancellation,
         const StageFunction& run_stage)
      : plan_(plan),
        slots_(slots),
        cancellation_(cancellation),
        run_stage_(run_stage),
        progress_(plan.stages.size()),
        messages_(plan.stages.size()) {}

  Result<std::vector<Messages>> run() {
    for (const Stage& stage : plan_.stages) {
      if (!stage.module_id_stage) continue;
      Descriptor& gate = progress_[*stage.module_id_stage].gate;
      if (gate) continue;
      gate = TRY(make_memory_file());
      if (flock(gate.get(), LOCK_EX) != 0) return fail_system("lock", "a file in memory");
    }
    std::vector<std::jthread> threads;
    std::unique_lock lock(mutex_);
    while (finished_ < progress_.size() && !cancellation_.requested()) {
      if (const auto index = claim_next()) {
        try {
          threads.emplace_back([this, index] { run_one(*index); });
        } catch (const std::system_error& error) {
          stop({fmt::format("cannot start a thread: {}", error.what())});
        }
      } else {
        // Tokens and processors are freed by other processes, which cannot wake this one.
        changed_.wait_for(lock, std::chrono::milliseconds(20));
      }
    }
    changed_.notify_all();
    lock.unlock();
    threads.clear();
    if (error_) return tl::unexpected(*error_);
    TRY(cancellation_.check());
    return std::move(messages_);
  }

 private:
  struct Progress {
    bool started = false;
    bool holds_slot = false;
    bool passed = false;
    bool wants_idle_slot = false;
    Descriptor gate;
  };

  class Control final : public StageControl {
   public:
    Control(Runner& runner, std::size_t own) : runner_(runner), own_(own) {}

    Result<> finish_after(std::size_t index) override {
      std::unique_lock lock(runner_.mutex_);
      runner_.release_slot(own_);
      runner_.changed_.wait(lock, [&] {
        return runner_.progress_[index].passed || runner_.cancellation_.requested();
      });
      return runner_.cancellation_.check();
    }

    void pass_early() override {
      const std::lock_guard lock(runner_.mutex_);
      runner_.pass(own_);
    }

    Result<> pass_and_wait_for_idle_slot() override {
      std::unique_lock lock(runner_.mutex_);
      Progress& progress = runner_.progress_[own_];
      progress.wants_idle_slot = true;
      runner_.pass(own_);
      runner_.changed_.wait(
          lock, [&] { return progress.holds_slot || runner_.cancellation_.requested(); });
      return runner_.cancellation_.check();
    }

    [[nodiscard]] std::string gate_of(std::size_t index) const override {
      return runner_.progress_[index].gate.shared_path();
    }

   private:
    Runner& runner_;
    std::size_t own_;
  };

  // A stage that waits at a gate keeps its slot, so the gate's stage must have one first.
  [[nodiscard]] bool is_ready(std::size_t index) const {
    const Stage& stage = plan_.stages[index];
    return !progress_[index].started &&
           std::all_of(stage.after.begin(), stage.after.end(),
                       [&](std::size_t earlier) { return progress_[earlier].passed; }) &&
           (!stage.module_id_stage || progress_[*stage.module_id_stage].started);
  }

  std::optional<std::size_t> claim_next() {
    std::uint64_t memory = 0;
    for (std::size_t index = 0; index < progress_.size(); ++index) {
      if (progress_[index].holds_slot) memory += expected_memory(plan_.stages[index].kind) / 2;
    }
    for (std::size_t index = 0; index < progress_.size(); ++index) {
      if (!is_ready(index)) continue;
      if (!slots_.try_acquire(memory + expected_memory(plan_.stages[index].kind)))
        return std::nullopt;
      progress_[index].started = progress_[index].holds_slot = true;
      return index;
    }
    // The host compile is waiting for what follows cudafe++, so that goes first.
    for (const bool any_kind : {false, true}) {
      for (std::size_t index = 0; index < progress_.size(); ++index) {
        Progress& progress = progress_[index];
        if (progress.wants_idle_slot &&
            (any_kind || plan_.stages[index].kind == StageKind::host_front_end) &&
            slots_.try_acquire(memory + expected_memory(StageKind::host_compile))) {
          progress.wants_idle_slot = false;
          progress.holds_slot = true;
          changed_.notify_all();
        }
      }
    }
    return std::nullopt;
  }

  void pass(std::size_t index) {
    progress_[index].passed = true;
    if (progress_[index].gate) flock(progress_[index].gate.get(), LOCK_UN);
    release_slot(index);
  }

  Result<Messages> call_stage(std::size_t index) {
    try {
      Control control(*this, index);
      return run_stage_(plan_.stages[index], control);
    } catch (const std::exception& error) {  // Such as running out of memory.
      return fail("{}: {}", plan_.stages[index].name(), error.what());
    }
  }

  void run_one(std::size_t index) {
    auto result = call_stage(index);
    const std::lock_guard lock(mutex_);
    if (result) {
      messages_[index] = std::move(*result);
      pass(index);
      ++finished_;
    } else {
      stop(result.error());
    }
    release_slot(index);
  }

  void stop(const Error& error) {
    if (!cancellation_.requested()) error_ = error;
    cancellation_.request();
  }

  void release_slot(std::size_t index) {
    if (std::exchange(progress_[index].holds_slot, false)) slots_.release();
    changed_.notify_all();
  }

  const Plan& plan_;
  JobSlots& slots_;
  Cancellation& cancellation_;
  const StageFunction& run_stage_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Progress> progress_;
  std::vector<Messages> messages_;
  std::size_t finished_ = 0;
  std::optional<Error> error_;
};

}  // namespace

Result<std::vector<Messages>> run_plan(const Plan& plan, JobSlots& slots,
                                       Cancellation& cancellation, const StageFunction& run_stage) {
  return Runner(plan, slots, cancellation, run_stage).run();
}

}  // namespace cukiln
