#include "tools/kernel/compilers.hpp"

#include "debug/command.hpp"
#include "tile/tileiras.hpp"
#include "toolchain/locate.hpp"
#include "tools/kernel/bundle.hpp"
#include "tools/kernel/entry.hpp"
#include "tools/nvcc.hpp"
#include "tools/tileiras.hpp"

namespace cukiln {
namespace {

constexpr const char* scratch_source_name = "cukiln_source.cu";

// A toolkit with tileiras is the likelier one to know Tile C++.
Result<std::string> nvcc_for(KernelLanguage language, const Environment& environment) {
  if (language != KernelLanguage::cuda) {
    const std::string beside =
        folder_of(real_path(find_tileiras(environment).value_or("/"))) + "/nvcc";
    if (is_executable_file(beside) && !is_cukiln(beside)) return beside;
  }
  return find_nvcc("nvcc", environment);
}

Digest nvcc_key(std::string_view purpose, const std::string& nvcc, const Words& arguments,
                std::string_view input, const KernelTools& tools) {
  return request_key({nvcc, arguments, tools.environment}, tools.settings)
      .add(purpose)
      .add(input)
      .key();
}

// Runs nvcc on one file in a folder of its own, and gives its output as `product`.
Result<Products> run_nvcc(const std::string& nvcc, Words arguments, const std::string& input_name,
                          std::string_view input, const std::string& product,
                          Workspace& workspace) {
  const ToolRunner& tools = workspace.tools();
  const std::string& folder = tools.scratch().path();
  const std::string output = folder + "/output." + product;
  TRY(write_file(folder + "/" + input_name, input));
  arguments.insert(arguments.end(), {folder + "/" + input_name, "-o", output});
  const Request request{nvcc, arguments, tools.user_environment()};
  NvccTool tool(request, workspace.settings, {.stores_result = false});
  Report report = serve(tool, request, workspace.settings, workspace.interruption);
  if (report.outcome == Outcome::passthrough) {
    arguments.insert(arguments.begin(), nvcc);
    ToolRun run = TRY(tools.observe(arguments, {.reads_source = true}));
    report.exit = run.finished.exit;
    report.products = std::move(run).products();
  }
  Products& products = report.products;
  if (!report.exit->succeeded())
    return fail("{}", trim(replace_all(products.messages.err, folder + "/", "")));
  products.dependencies.forget_folder(folder);
  products.files = {TRY(read_produced_file(output, product))};
  products.from_store = false;
  return std::move(products);
}

Error front_end_error(const Error& error, const KernelRequest& request, const std::string& nvcc) {
  const std::string said = replace_all(error.message, scratch_source_name, request.name());
  std::string cause = "the source does not compile";
  if (contains(said, "Unsupported gpu architecture"))
    cause = fmt::format("the target {} is unknown to {}", request.target, nvcc);
  if (contains(said, "Unknown option '--enable-tile'") ||
      contains(said, "Unknown option '--tilebc'"))
    cause = nvcc +
            " has no Tile C++; install CUDA 13.3 or later, or `pip install nvidia-cuda-tileiras "
            "nvidia-cuda-cccl`";
  return {fmt::format("{}:\n{}", cause, said)};
}

// Only for #include "...", as the file's own folder would be. nvcc gives the word to a shell.
Result<std::string> quote_folder_option(const std::string& folder) {
  if (folder.find_first_of("'\"\\\n") != std::string::npos)
    return fail("nvcc cannot be given the folder {}; rename it without quotes and backslashes",
                folder);
  return fmt::format("-Xcompiler=-iquote'{}'", replace_all(folder, ",", "\\,"));
}

Result<Words> front_end_arguments(const KernelRequest& request, KernelLanguage language,
                                  const NvccArguments& options) {
  Words arguments{"-arch=" + request.target};
  if (!options.has("std"))
    arguments.emplace_back(language == KernelLanguage::tile ? "-std=c++20" : "-std=c++17");
  if (language == KernelLanguage::tile)
    arguments.insert(arguments.end(), {"--enable-tile", "--tilebc"});
  if (language == KernelLanguage::cuda) arguments.emplace_back("--ptx");
  if (!request.path.empty()) arguments.push_back(TRY(quote_folder_option(folder_of(request.path))));
  arguments.insert(arguments.end(), request.options.begin(), request.options.end());
  return arguments;
}

Result<NvccArguments> read_options(const KernelRequest& request, const Environment& environment) {
  NvccArguments options = TRY(NvccArguments::read(request.options, environment));
  for (const NvccOption& option : options.options()) {
    if (is_one_of(option.name,
                  {"", "output-file", "gpu-architecture", "generate-code", "gpu-code", "compile",
                   "cubin", "ptx", "fatbin", "shared", "keep", "device-c"}) ||
        (option.name == "relocatable-device-code" && option.value == "true"))
      return fail(
          "the option {} names a file, a target or a kind of output, which are the library's to "
          "choose",
          option.words.front());
  }
  return options;
}

struct FrontEnd {
  KernelLanguage language;
  std::string nvcc;
  Words arguments;
  Digest key;
};

Result<FrontEnd> front_end_for(const KernelRequest& request, const KernelTools& tools) {
  const KernelLanguage language = request.language();
  const std::string nvcc = TRY(nvcc_for(language, tools.environment));
  const Words arguments =
      TRY(front_end_arguments(request, language, TRY(read_options(request, tools.environment))));
  return FrontEnd{language, nvcc, arguments,
                  nvcc_key("kernel front end", nvcc, arguments, request.key().key().hex(), tools)};
}

Result<Products> compile_source(const KernelRequest& request, const FrontEnd& front,
                                Workspace& workspace) {
  Products products = TRY(compile_entry(request, front.language, [&](const std::string& code) {
    return run_nvcc(front.nvcc, front.arguments, scratch_source_name,
                    translation_unit(request, front.language, code), "ir", workspace)
        .map_error([&](const Error& error) { return front_end_error(error, request, front.nvcc); });
  }));
  products.files.push_back({"headers", own_inputs(products.dependencies, front.nvcc,
                                                  workspace.tools().user_environment())});
  return products;
}

Result<Words> tileiras_flags(const KernelRequest& request, const Environment& environment,
                             bool with_lines) {
  Words more = request.is_bytecode ? request.options : Words{};
  const NvccArguments options =
      request.is_bytecode ? NvccArguments() : TRY(read_options(request, environment));
  for (const NvccOption& option : options.options()) {
    if (option.name == "device-debug") more.emplace_back("--device-debug");
    with_lines |= option.name == "generate-line-info";
    if (option.name != "tileiras-options") continue;
    for (std::string& flag : split(option.value, ',')) more.push_back(std::move(flag));
  }
  if (with_lines && !has_word(more, "--lineinfo")) more.emplace_back("--lineinfo");
  // tileiras gives debug information only for unoptimised code.
  const int level = has_word(more, "--device-debug") ? 0 : request.opt_level;
  Words flags{"--gpu-name", request.target, "--opt-level", std::to_string(level)};
  flags.insert(flags.end(), more.begin(), more.end());
  return flags;
}

Words ptxas_arguments(const KernelRequest& request) {
  Words arguments{"--cubin", "-arch=" + request.target, "--resource-usage"};
  if (request.opt_level != cutile_opt_level)
    arguments.push_back(fmt::format("-Xptxas=-O{}", request.opt_level));
  arguments.insert(arguments.end(), request.options.begin(), request.options.end());
  // The language is the source's, not the PTX's.
  return without_options(arguments, NvccArguments::read(arguments, {}).value_or(NvccArguments()),
                         {"x"});
}

}  // namespace

Result<Digest> kernel_front_end_key(const KernelRequest& request, const KernelTools& tools) {
  if (!request.is_bytecode) return TRY(front_end_for(request, tools)).key;
  return request.key().add(TRY(find_tileiras(tools.environment))).key();
}

bool has_front_end(const KernelRequest& request, const Environment& environment) {
  return nvcc_for(request.language(), environment) &&
         (request.language() == KernelLanguage::cuda || find_tileiras(environment));
}

Result<Products> run_kernel_front_end(const KernelRequest& request, const KernelTools& tools) {
  if (request.is_bytecode) {
    TRY(read_tile_version(*request.source));
    return Products{.files = {{"ir", *request.source}}};
  }
  const FrontEnd front = TRY(front_end_for(request, tools));
  return serve_value(
      front.key, tools.environment, tools.settings, Cancellation(),
      [&](Workspace& workspace) { return compile_source(request, front, workspace); });
}

Result<Products> find_kernel_front_end(const KernelRequest& request, const KernelTools& tools) {
  if (request.is_bytecode || tools.settings.disabled) return decline(because::not_applicable);
  return ResultCache(tools.settings.store(), tools.environment)
      .find(TRY(front_end_for(request, tools)).key);
}

Result<Products> run_kernel_back_end(const KernelRequest& request, std::string_view ir,
                                     const KernelTools& tools, bool with_lines) {
  if (has_tile_magic(ir)) {
    const Environment environment = without_other_toolkits(tools.environment);
    return assemble_tile({TRY(find_tileiras(tools.environment)),
                          TRY(tileiras_flags(request, environment, with_lines)), std::string(ir)},
                         environment, tools.settings);
  }
  const std::string nvcc = TRY(find_nvcc("nvcc", tools.environment));
  const Words arguments = ptxas_arguments(request);
  return serve_value(nvcc_key("kernel back end", nvcc, arguments, ir, tools), tools.environment,
                     tools.settings, Cancellation(), [&](Workspace& workspace) {
                       return run_nvcc(nvcc, arguments, "kernel.ptx", ir, "cubin", workspace);
                     });
}

Result<std::string> back_end_key(const KernelRequest& request, std::string_view ir,
                                 const KernelTools& tools) {
  if (has_tile_magic(ir)) {
    const std::string fingerprint =
        fingerprint_of(TRY(find_tileiras(tools.environment)), tools.environment);
    return CutileRequest{ir, TRY(read_tile_version(ir)), request.target,
                         static_cast<std::uint8_t>(request.opt_level), fingerprint}
        .key();
  }
  const std::string fingerprint =
      fingerprint_of(TRY(find_nvcc("nvcc", tools.environment)), tools.environment);
  return KeyBuilder("PTX 1", KeyLife::lasting)
      .add(ir)
      .add(ptxas_arguments(request))
      .add(fingerprint)
      .public_key();
}

}  // namespace cukiln
