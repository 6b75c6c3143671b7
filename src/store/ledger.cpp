#include "store/ledger.hpp"

#include <sys/file.h>
#include <unistd.h>

#include "base/codec.hpp"
#include "base/file.hpp"
#include "base/hash.hpp"

namespace cukiln {
namespace {

constexpr std::uint32_t ledger_version = 1;

// A holder that was suspended must not hold up other compiles for the sake of a counter.
bool lock_soon(const Descriptor& file, int kind) {
  for (int attempt = 0; attempt < 500; ++attempt) {
    if (flock(file.get(), kind | LOCK_NB) == 0) return true;
    if (errno != EWOULDBLOCK) return true;  // With no locks, a race at worst loses counts.
    usleep(500);
  }
  return false;
}

LedgerContent decode(const Descriptor& file) {
  const std::string bytes = read_whole(file, "the ledger").value_or("");
  Decoder header(bytes);
  const auto version = header.get<std::uint32_t>();
  const auto checksum = header.get<Digest>();
  const std::string_view body = header.get_text();
  if (!header.ok() || version != ledger_version || digest_of(body) != checksum) return {};
  Decoder fields(body);
  LedgerContent content{fields.get<Counters>(), std::string(fields.get_text()),
                        fields.get<RemoteCounters>(), std::string(fields.get_text())};
  for (Decoder reasons(fields.get_text()); reasons.has_more();) {
    const std::string name(reasons.get_text());
    content.slow_because[name] = reasons.get<std::uint64_t>();
  }
  content.with_templates = fields.get<std::uint64_t>();
  return content;
}

}  // namespace

LedgerContent Ledger::read() const {
  const auto file = open_file(path_, O_RDONLY);
  if (!file) return {};
  lock_soon(*file, LOCK_SH);
  return decode(*file);
}

void Ledger::update(const std::function<void(LedgerContent&)>& change) const {
  const auto file = open_file(path_, O_RDWR | O_CREAT, 0600);
  if (!file || !lock_soon(*file, LOCK_EX)) return;
  LedgerContent content = decode(*file);
  change(content);
  Encoder reasons;
  for (const auto& [name, count] : content.slow_because) reasons.put_text(name).put(count);
  const std::string body = Encoder()
                               .put(content.counters)
                               .put_text(content.last_compile)
                               .put(content.remote)
                               .put_text(content.last_remote_problem)
                               .put_text(reasons.bytes())
                               .put(content.with_templates)
                               .bytes();
  // Written in place, since a rename costs a cache hit a tenth of its time.
  write_all(file->get(), Encoder().put(ledger_version).put(digest_of(body)).put_text(body).bytes(),
            path_);
}

}  // namespace cukiln
