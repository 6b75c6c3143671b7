#include "probe/kernel_source.hpp"

#include "cache/cubin_origin.hpp"
#include "formats/cubin.hpp"
#include "formats/fat_binary.hpp"

namespace cukiln::probe {
namespace {

Words options_that_change_code(const Words& words) {
  Words kept;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string name = word->substr(0, word->find('='));
    if (is_one_of(name, {"-arch",
                         "--gpu-name",
                         "-O",
                         "--opt-level",
                         "-fmad",
                         "--fmad",
                         "-maxrregcount",
                         "--maxrregcount",
                         "-regUsageLevel",
                         "--register-usage-level",
                         "--regAllocOptLevel",
                         "-dlcm",
                         "--def-load-cache",
                         "-dscm",
                         "--def-store-cache",
                         "-flcm",
                         "--force-load-cache",
                         "-fscm",
                         "--force-store-cache",
                         "-Ofc",
                         "--Ofast-compile",
                         "-allow-expensive-optimizations",
                         "--allow-expensive-optimizations"})) {
      kept.push_back(name == *word && word + 1 != words.end() ? name + "=" + *++word : *word);
    } else if (is_one_of(*word, {"-O0", "-O1", "-O2", "-O3"})) {
      kept.push_back(*word);
    }
  }
  return kept;
}

// From CUDA 13 on, ptxas writes them as the last string of a note.
Words recorded_options(const ElfFile& cubin) {
  const ElfSection* note = cubin.find(".note.nv.tkinfo");
  if (note == nullptr) return {};
  const std::string text = note->bytes.substr(0, note->bytes.find_last_not_of('\0') + 1);
  return options_that_change_code(split(text.substr(text.rfind('\0') + 1), ' '));
}

std::string target_in(const Words& options) {
  for (const std::string& option : options) {
    if (starts_with_one_of(option, {"-arch=", "--gpu-name="}))
      return option.substr(option.find('=') + 1);
  }
  return "";
}

// Such as "sm_90a", or "sm_90, debug".
std::string_view target_of(std::string_view ptx) {
  constexpr std::string_view directive = "\n.target";
  const std::size_t at = find_text(ptx, directive);
  if (at == std::string_view::npos) return "";
  ptx.remove_prefix(at + directive.size());
  return trim(take_line(ptx));
}

// "a" or "f", for code that runs on one architecture or family alone.
std::string_view suffix_of(std::string_view target) {
  return target.ends_with('a') || target.ends_with('f') ? target.substr(target.size() - 1) : "";
}

std::string suffix_of(const ElfFile& cubin) {
  constexpr unsigned accelerated = 0x800;  // Before the note.
  const std::string target = target_in(recorded_options(cubin));
  if (target.empty()) return (cubin.header.e_flags & accelerated) != 0 ? "a" : "";
  return std::string(suffix_of(target));
}

Result<std::vector<FatImage>> images_in(std::string_view image, const LoadedKernel& kernel) {
  if (image.starts_with(ELFMAG))
    return std::vector<FatImage>{{false, kernel.real_architecture, std::string(image)}};
  if (image.starts_with("\x50\xED\x55\xBA")) return read_fat_binaries(image);
  return std::vector<FatImage>{{true, kernel.virtual_architecture, std::string(image)}};
}

Result<KernelSource> choose_source(const std::vector<FatImage>& images, const LoadedKernel& kernel,
                                   const Store& store) {
  // As the driver does, take the most particular code.
  const std::string* bytes = nullptr;
  std::optional<ElfFile> cubin;
  for (const FatImage& image : images) {
    if (image.is_ptx || image.architecture != kernel.real_architecture) continue;
    auto file = ElfFile::read(image.content);
    if (!file || file->find(".text." + kernel.name) == nullptr ||
        (cubin && suffix_of(*file).empty()))
      continue;
    cubin = std::move(*file);
    bytes = &image.content;
  }
  if (auto origin = cubin ? find_origin(store, *bytes) : std::nullopt)
    return KernelSource{std::move(origin->ptx), origin->command.front(),
                        options_that_change_code(origin->command)};

  // PTX for another target than the cubin's is other code, under __CUDA_ARCH__.
  KernelSource source{.ptx = "", .options = cubin ? recorded_options(*cubin) : Words()};
  for (const FatImage& image : images) {
    const std::string_view suffix = image.is_ptx ? suffix_of(target_of(image.content)) : "";
    if (image.is_ptx && image.architecture == kernel.virtual_architecture &&
        contains(image.content, kernel.name) &&
        (cubin ? suffix == suffix_of(*cubin) : source.ptx.empty() || !suffix.empty())) {
      source.ptx = image.content.substr(0, image.content.find('\0'));
      if (target_in(source.options).empty())
        source.options = options_that_change_code(split(image.options, ' '));
    }
  }
  if (source.ptx.empty() && cubin) {
    for (std::string& ptx : embedded_ptx(*cubin)) {
      if (source.ptx.empty() && contains(ptx, ".entry " + kernel.name + "("))
        source.ptx = std::move(ptx);
    }
    source.cubin = std::move(cubin);
  }
  return source;
}

}  // namespace

Result<KernelSource> find_kernel_source(std::string_view image, const LoadedKernel& kernel,
                                        const Store& store) {
  KernelSource source = TRY(choose_source(TRY(images_in(image, kernel)), kernel, store));
  if (source.ptx.empty())
    return fail(
        "its binary holds no PTX for this GPU. Rebuild it with -lineinfo, or through cukiln. For a "
        "kernel that the program compiles, empty the program's own cache");
  const std::string_view target = target_of(source.ptx);
  if (contains(target, "debug")) return fail("it was built with -G. Use -lineinfo instead");
  if (target_in(source.options).empty()) {
    const std::string own = fmt::format("sm_{}", kernel.real_architecture);
    source.options.push_back(fmt::format("-arch={}{}", own, suffix_of(target)));
  }
  return source;
}

}  // namespace cukiln::probe
