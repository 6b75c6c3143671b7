#include "plan/job_slots.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "base/machine.hpp"
#include "base/range_lock.hpp"

namespace cukiln {
namespace {

// "fifo:PATH" or "READ,WRITE"; the last one in MAKEFLAGS counts.
std::string jobserver_address(const std::string& make_flags) {
  std::string address;
  for (const std::string& word : split(make_flags, ' ')) {
    if (word == "--") break;
    if (starts_with_one_of(word, {"--jobserver-auth=", "--jobserver-fds="})) {
      address = word.substr(word.find('=') + 1);
    }
  }
  return address;
}

// make closes its pipe for a recipe that is not marked with '+', and still names it in MAKEFLAGS.
Descriptor open_jobserver(const std::string& address) {
  Words ends = address.starts_with("fifo:") ? Words{address.substr(5)} : split(address, ',');
  std::optional<ino_t> pipe;
  for (std::string& end : ends) {
    if (!address.starts_with("fifo:")) end.insert(0, "/proc/self/fd/");
    struct stat status {};
    if (stat(end.c_str(), &status) != 0 || !S_ISFIFO(status.st_mode) ||
        pipe.value_or(status.st_ino) != status.st_ino) {
      return {};
    }
    pipe = status.st_ino;
  }
  // Opened anew, so that not blocking is this process's choice alone.
  return open_file(ends.front(), O_RDWR | O_NONBLOCK).value_or(Descriptor());
}

}  // namespace

JobSlots::JobSlots(const Environment& environment, std::string claims_path, unsigned processors)
    : claims_path_(std::move(claims_path)), processors_(processors) {
  const std::string address = jobserver_address(environment.get("MAKEFLAGS"));
  under_make_ = !address.empty();
  if (under_make_) jobserver_ = open_jobserver(address);
}

JobSlots::~JobSlots() {
  while (running_ > 0) release();
}

bool JobSlots::claim_processor() {
  Descriptor claim = open_file(claims_path_, O_RDWR | O_CREAT, 0600).value_or(Descriptor());
  for (unsigned processor = 0; processor < processors_; ++processor) {
    if (try_lock_byte(claim, processor) != LockAttempt::busy) {
      claims_.push_back(std::move(claim));
      return true;
    }
  }
  return false;
}

bool JobSlots::take_token() {
  if (!under_make_) return true;
  char token = 0;
  if (!jobserver_ || read(jobserver_.get(), &token, 1) != 1) return false;
  tokens_ += token;
  return true;
}

bool JobSlots::try_acquire(std::uint64_t memory) {
  if (running_ == 0) {
    claim_processor();
  } else {
    if (running_ >= processors_) return false;
    while (claims_.size() <= running_ && claim_processor()) {
    }
    if (claims_.size() <= running_ || available_memory() < memory || !take_token()) {
      claims_.resize(std::min<std::size_t>(claims_.size(), running_));
      return false;
    }
  }
  ++running_;
  return true;
}

void JobSlots::release() {
  --running_;
  claims_.resize(std::min<std::size_t>(claims_.size(), running_));
  if (!tokens_.empty()) {
    write_all(jobserver_.get(), {&tokens_.back(), 1}, "make's jobserver");
    tokens_.pop_back();
  }
}

}  // namespace cukiln
