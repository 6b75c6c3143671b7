#include "ways/host_object.hpp"

#include "formats/elf_file.hpp"
#include "formats/module_id.hpp"
#include "remote/relocation.hpp"
#include "ways/planned.hpp"

namespace cukiln {
namespace {

// All that fatbinary's C file says, but for the bytes and their number.
std::string wrapper_of(std::string_view text) {
  std::string wrapper;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (!starts_with_one_of(line, {"\".quad ", "extern const unsigned long long fatbinData["}))
      wrapper.append(line).push_back('\n');
  }
  return wrapper;
}

Result<std::string> with_fat_binary(const std::string& object, std::string_view empty,
                                    std::string_view real) {
  if (wrapper_of(empty) != wrapper_of(real))
    return decline(because::toolkit, "fatbinary wraps an empty fat binary in another way");
  return rewrite_object(TRY(read_file(object)), digest_of(embedded_fat_binary(empty)),
                        embedded_fat_binary(real),
                        [](std::string_view path) { return std::string(path); });
}

Result<> put_fat_binary_in(const StageJob& job, const std::string& path, Products& products) {
  const std::string& object = job.stage.outputs.front();
  const std::string real = real_fat_binary_file(path);
  const auto finished = with_fat_binary(object, TRY(read_file(path)), TRY(read_file(real)));
  if (std::rename(real.c_str(), path.c_str()) != 0) return fail_system("write", path);
  if (finished) return write_file(object, *finished);
  job.findings.note("the host code was compiled again", finished.error());
  // The first compile has given the messages.
  const Stage& compile = job.plan.stages[job.stage.after.front()];
  products.dependencies = TRY(run_as_planned({job, job.plan, compile, job.control})).dependencies;
  return {};
}

// Two objects of one source can be linked together, so no exported name may be in both. The names
// by which kernels are registered belong to the fat binary, and stay.
Result<> make_exported_names_unique(const std::string& object, const std::string& id,
                                    Products& products) {
  std::string bytes = TRY(read_file(object));
  const ElfFile file = TRY(ElfFile::read(bytes));
  const std::vector<ElfSymbol> symbols = file.symbols(file.symbol_table());
  if (std::none_of(symbols.begin(), symbols.end(), [&](const ElfSymbol& symbol) {
        return ELF64_ST_BIND(symbol.entry.st_info) != STB_LOCAL && contains(symbol.name, id);
      }))
    return {};
  const std::string unique = with_unique_end(id);
  for (const auto& [name, header, content] : file.sections) {
    if (header.sh_type == SHT_STRTAB || name.starts_with(".rodata._ZTS"))
      bytes.replace(header.sh_offset, content.size(), replace_all(content, id, unique));
  }
  products.dependencies.mark_unrepeatable(std::string(unrepeatable_module_id));
  return write_file(object, bytes);
}

Result<Products> finish_object(const StageJob& job) {
  const Words& inputs = job.stage.inputs;
  Products products;
  if (inputs.size() > 2) TRY(put_fat_binary_in(job, inputs[2], products));
  if (const std::string id = TRY(read_file(inputs[1])); has_lasting_end(id))
    TRY(make_exported_names_unique(inputs[0], id, products));
  return products;
}

}  // namespace

const Way empty_fat_binary_way{"planned run", [](const StageJob& job) -> Result<Products> {
                                 auto products = run_as_planned(job);
                                 if (!products)
                                   return decline(because::toolkit, "{}", products.error().message);
                                 products->messages = {};
                                 return products;
                               }};

const Way finished_object_way{"planned run", finish_object};

}  // namespace cukiln
