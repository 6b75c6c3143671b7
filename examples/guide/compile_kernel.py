"""Compiles one instance of a kernel. Needs no GPU."""

import cukiln

compiler = cukiln.KernelCompiler.from_file("softmax.cu", "softmax").generics([64]).target("sm_90")
print("key:", compiler.l1_cache_key())
artifacts = compiler.compile()
print("shuffles:", "shfl.sync" in artifacts.ptx())
print("cubin:", len(artifacts.cubin()), "bytes,", artifacts.resources().registers, "registers")
print("compiled here:", cukiln.backend_compile_count() > 0)
