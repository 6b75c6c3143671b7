#include "cukiln/kernel_compiler.hpp"
#include "formats/cubin.hpp"
#include "library/boundary.hpp"
#include "tools/kernel/build.hpp"

namespace cukiln {
namespace {

// From ptxas's "0 bytes stack frame, 8 bytes spill stores, 8 bytes spill loads".
std::optional<std::uint32_t> reported_bytes(std::string_view log, std::string_view entry,
                                            std::string_view what) {
  const std::size_t heading = log.find(fmt::format("Function properties for {}\n", entry));
  if (heading == std::string_view::npos) return std::nullopt;
  log.remove_prefix(heading);
  take_line(log);
  for (const std::string& part : split(take_line(log), ',')) {
    if (part.ends_with(what)) return parse_number<std::uint32_t>(split(trim(part), ' ').front());
  }
  return std::nullopt;
}

Result<std::string_view> bytecode_of(const KernelBuild& build) {
  if (build.is_tile()) return build.ir();
  return fail("only a tile kernel has bytecode; this one's IR is PTX, which ptx() gives");
}

}  // namespace

bool Artifacts::is_tile() const { return build_->is_tile(); }
std::string Artifacts::log() const { return build_->log(); }

Expected<std::string_view> Artifacts::ir_text() const {
  return guarded([&] { return build_->ir_text(); });
}

Expected<std::string_view> Artifacts::bytecode() const {
  return guarded([&] { return bytecode_of(*build_); });
}

Expected<std::string_view> Artifacts::ptx() const {
  return guarded([&] { return build_->ptx(); });
}

Expected<std::string_view> Artifacts::cubin() const {
  return guarded([&] { return build_->cubin(); });
}

Expected<std::string_view> Artifacts::lowered_name() const {
  return guarded([&] { return build_->entry(); });
}

Expected<BytecodeVersion> Artifacts::bytecode_version() const {
  return guarded([&]() -> Result<BytecodeVersion> {
    const TileVersion version = TRY(read_tile_version(TRY(bytecode_of(*build_))));
    return BytecodeVersion{version.major, version.minor, version.tag};
  });
}

Expected<Resources> Artifacts::resources() const {
  return guarded([&]() -> Result<Resources> {
    const std::string entry(TRY(build_->entry()));
    const KernelRecord& record = *TRY(build_->finished());
    Counts counts = TRY(outline_cubin(record.cubin)).resources[entry];
    if (counts.empty()) return fail("the cubin has no kernel {}", entry);
    const auto count = [&](const char* name) { return static_cast<std::uint32_t>(counts[name]); };
    Resources resources{count("registers"), count("shared bytes"), count("stack bytes"),
                        reported_bytes(record.log, entry, "spill stores"),
                        reported_bytes(record.log, entry, "spill loads")};
    if (is_tile() && resources.stack_bytes == 0)
      resources.spill_store_bytes = resources.spill_load_bytes = 0;
    return resources;
  });
}

}  // namespace cukiln
