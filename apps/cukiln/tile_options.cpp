// The command lines of `cukiln tile`, `tileiras`, `key`, `export` and `import`.
#include "commands.hpp"
#include "tile_commands.hpp"

namespace cukiln {
namespace {

// Gives the option of the targets.
Option add_tile_options(Subcommand subcommand, TileCommand& command) {
  subcommand.option("-O,--opt-level", command.opt_level, "0 to 3 (default: 3)");
  return subcommand.option("--target", command.targets, "Such as sm_120").one_word_each();
}

void add_tile(CommandLine& line, const Settings& settings) {
  auto& command = line.make<TileCommand>();
  Subcommand tile =
      line.add("tile", "Print, compile or cache Tile IR bytecode", "tile print kernel.tilebc");
  tile.needs_subcommand();

  Subcommand print = tile.add("print", "Show bytecode as text", "tile print kernel.tilebc");
  print.option("files", command.files, "- is standard input").required();
  print.flag("--lineinfo", command.with_lines, "Show source locations");
  print.runs([&] { return print_tile(command); });

  Subcommand compile = tile.add("compile", "Run tileiras through the store",
                                "tile compile kernel.tilebc --target sm_120 -o kernel.cubin");
  compile.option("file", command.files, "- is standard input").required().exactly_one();
  compile.option("-o,--output", command.output, "The cubin; - is standard output").required();
  compile.flag("--lineinfo", command.with_lines, "Keep line information");
  add_tile_options(compile, command).exactly_one().required();
  compile.runs([&] { return compile_tile(command, settings); });

  Subcommand warm =
      tile.add("warm", "Fill a cutile-rs cache", "tile warm *.bc --target sm_100,sm_120");
  warm.option("files", command.files, "Bytecode that cutile-rs wrote").required();
  warm.option("--cache", command.cache, "Its folder (default: cutile-rs's)");
  add_tile_options(warm, command).comma_separated().required();
  warm.runs([&] { return warm_cutile_cache(command, settings); });
}

void add_key(CommandLine& line, const Settings& settings) {
  auto& command = line.make<TileCommand>();
  Subcommand key =
      line.add("key", "Print the key of an nvcc command or of Tile IR; compile nothing",
               "key --tile kernel.tilebc --target sm_120");
  key.wraps(Wrapping::after_options);
  Option file = key.option("--tile", command.files, "Bytecode, for cutile-rs's key")
                    .exactly_one()
                    .one_word_each();
  file.needs(add_tile_options(key, command).exactly_one().needs(file));
  key.runs([&]() -> Result<int> {
    if (command.files.empty()) {
      TRY(require_nvcc(line.wrapped()));
      return print_result_key(line.wrapped(), settings);
    }
    if (!line.wrapped().empty())
      return fail("--tile takes no command, so this was not expected: {}",
                  join(line.wrapped(), " "));
    return print_tile_key(command, settings);
  });
}

void add_export_and_import(CommandLine& line, const Settings& settings) {
  auto& bundle = line.make<std::string>();
  auto& keys = line.make<Words>();
  Subcommand exporter =
      line.add("export", "Write KernelCompiler's kernels to one file", "export kernels.cukiln");
  exporter.option("file", bundle, "- is standard output").required();
  exporter.option("keys", keys, "l1 keys (default: all)");
  exporter.runs([&] { return export_kernels(bundle, keys, settings); });

  Subcommand importer =
      line.add("import", "Add exported kernels to the store", "import kernels.cukiln");
  importer.option("file", bundle, "- is standard input").required();
  importer.runs([&] { return import_kernels(bundle, settings); });
}

}  // namespace

void add_tile_commands(CommandLine& line, Invocation& invocation) {
  add_tile(line, invocation.settings);
  // For the list of commands only, as `nvcc` is.
  line.add("tileiras", "Do tileiras's job through the store; also a link named tileiras",
           "tileiras --gpu-name sm_120 kernel.tilebc -o kernel.cubin");
  add_key(line, invocation.settings);
  add_export_and_import(line, invocation.settings);
}

}  // namespace cukiln
