// nvcc's options from CUDA 12.8 to 13.5, as "long|short", with "=" after those that take a value.
#pragma once

#include <string_view>

namespace cukiln {

// Their whole effect shows in the plan, or cukiln provides it.
constexpr std::string_view planned_nvcc_options =
    "Ofast-compile|Ofc= Wconversion Wdefault-stream-launch Werror= Wext-lambda-captures-this "
    "Wmissing-launch-bounds Wno-deprecated-declarations Wno-deprecated-gpu-targets Wreorder "
    "allow-unsupported-compiler archive-options|Xarchive= archiver-binary|arbin= "
    "brief-diagnostics|brief-diag= cicc-options|Xcicc= compile|c "
    "compile-as-tools-patch|astoolspatch compiler-bindir|ccbin= compiler-options|Xcompiler= "
    "compress-mode= cubin cudadevrt= cudafe-options|Xcudafe= cudart= debug|g default-stream= "
    "define-macro|D= dependency-output|MF= dependency-target-name|MT= device-c|dc device-debug|G "
    "device-entity-has-hidden-visibility= device-link|dlink device-stack-protector= device-w|dw "
    "diag-error= diag-suppress= diag-warn= disable-warnings|w display-error-number|err-no "
    "dlink-time-opt|dlto dont-use-profile|noprof dopt= entries|e= expt-extended-lambda "
    "expt-relaxed-constexpr extended-lambda extensible-whole-program|ewp "
    "extra-device-vectorization fatbin fatbin-options|Xfatbin= fdevice-sanitize= "
    "fdevice-time-trace-granularity= fmad= fmax-errors= force-cl-env-setup forward-unknown-opts "
    "forward-unknown-to-host-compiler forward-unknown-to-host-linker frandom-seed= "
    "ftemplate-backtrace-limit= ftemplate-depth= ftz= gen-opt-lto generate-code|gencode= "
    "generate-dependencies|M generate-nonsystem-dependencies|MM "
    "generate-dependencies-with-compile|MD generate-dependency-targets|MP "
    "generate-line-info|lineinfo generate-nonsystem-dependencies-with-compile|MMD "
    "gpu-architecture|arch= gpu-code|code= include-path|I= jump-table-density|jtd= keep "
    "keep-device-functions keep-dir= libdevice-directory|ldir= library|l= library-path|L= link "
    "linker-options|Xlinker= lto ltoir m64 machine|m= maxrregcount= no-align-double no-compress "
    "no-device-link|nodlink no-display-error-number|no-err-no no-exceptions|noeh "
    "no-host-device-initializer-list|nohdinitlist no-host-device-move-forward|nohdmoveforward "
    "nvlink-options|Xnvlink= nvprune-options|Xnvprune= nvvm-options|Xnvvm= "
    "objdir-as-tempdir|objtemp optimization-info|opt-info= optimize|O= options-file|optf= "
    "optix-ir output-directory|odir= output-file|o= pre-include|include= prec-div= prec-sqrt= "
    "profile|pg ptx ptxas-options|Xptxas= relocatable-device-code|rdc= relocatable-ptx|reloc-ptx "
    "resource-usage|res-usage restrict run-args= safety-compatibility|safety-compat save-temps "
    "shared simt-only skip-ptx-semantics-check source-in-ptx|src-in-ptx split-compile= "
    "split-compile-extended= static-global-template-stub= std= stdlib= system-include|isystem= "
    "target-directory|target-dir= threads|t= tileiras-options|Xtileiras= undefine-macro|U= "
    "use-local-env use_fast_math utf-8 verbose|v x= ";

// nvcc does their work itself, or they compile nothing.
constexpr std::string_view unplanned_nvcc_options =
    "apply-controls= augment-host-linker-script|aug-hls clean-targets|clean concat cuda "
    "dependency-drive-prefix|ddp= drive-prefix|dp= dryrun enable-tile fdevice-syntax-only "
    "fdevice-time-trace= help|h "
    "host-linker-script|hls= host-relocatable-link|r input-drive-prefix|idp= jobserver lib "
    "list-gpu-arch|arch-ls list-gpu-code|code-ls preprocess|E prune qpp-config relocatable-link|r "
    "run tile-only tile-preview= tilebc tilecubin tilefatbin time= verbose2|v2 version|V ";

}  // namespace cukiln
