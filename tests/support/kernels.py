"""Tile IR tools for a lab, bytecode to give them, and a stand-in for the CUDA driver."""

import shutil
import struct
from pathlib import Path

from bench import tools

KERNELS = tools.ROOT / "bench/kernels"
MAGIC = b"\x7fTileIR\0"

# Compiled with the toolkit's cuda.h, which checks its signatures. Each kernel has tile_math's.
DRIVER = """\
#include <cuda.h>
#include <cstdio>
#include <cstring>
static CUcontext current;
CUresult cuInit(unsigned) { return {}; }
CUresult cuGetErrorString(CUresult, const char** text) { return *text = "refused", CUresult{}; }
CUresult cuDeviceGet(CUdevice* device, int) { return *device = 0, CUresult{}; }
CUresult cuDevicePrimaryCtxRetain(CUcontext* made, CUdevice) {
  return *made = CUcontext(&current), CUresult{};
}
CUresult cuCtxSetCurrent(CUcontext context) { return current = context, CUresult{}; }
CUresult cuCtxGetDevice(CUdevice* device) {
  return *device = 0, current ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
  *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR   ? 12
           : which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? 0 : -1;
  return {};
}
CUresult cuLibraryLoadData(CUlibrary*, const void* code, CUjit_option*, void**, unsigned,
                           CUlibraryOption*, void**, unsigned) {
  return std::memcmp(code, "\\177ELF", 4) ? CUDA_ERROR_INVALID_IMAGE : CUDA_SUCCESS;
}
CUresult cuLibraryGetKernel(CUkernel*, CUlibrary, const char* name) {
  return std::fprintf(stderr, "load %s\\n", name), CUresult{};
}
CUresult cuKernelGetParamInfo(CUkernel, size_t index, size_t*, size_t* size) {
  return *size = index ? 4 : 8, index < 3 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuKernelSetAttribute(CUfunction_attribute which, int bytes, CUkernel, CUdevice) {
  const bool fits = which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && bytes < 200000;
  return fits ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
CUresult cuLaunchKernel(CUfunction, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                        unsigned bz, unsigned shared, CUstream stream, void** values, void**) {
  std::fprintf(stderr, "launch %u,%u,%u %u,%u,%u %u %ld (%ld, %d, %g)\\n", gx, gy, gz, bx, by, bz,
               shared, long(stream), *(long*)values[0], *(int*)values[1], *(float*)values[2]);
  return current ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}
"""


def use_tile_tools(lab):
    lab.env["CUKILN_TILEIRAS"] = str(tools.TILEIRAS)
    lab.env["PYTHONPATH"] = str(tools.ROOT / "python")
    for path in KERNELS.iterdir():
        shutil.copy(path, lab.folder)


def use_stand_in_driver(lab):
    lab.write("driver.cpp", DRIVER)
    include = tools.TOOLKITS["newest"].parent.parent / "include"
    built = lab.run(["g++", "-shared", "-fPIC", f"-I{include}", "driver.cpp", "-o", "libcuda.so.1"])
    assert built.status == 0, built.err
    lab.env["LD_LIBRARY_PATH"] = str(lab.folder)


def stored_entries(lab):
    return [path for path in Path(lab.store, "entries").rglob("*") if path.is_file()]


def fill_bytecode(minor=2, value=1.0):
    """fill(float* out): stores `value` to *out. Written from the format's description."""

    def section(number, alignment, payload):
        head = bytes([0x80 | number, len(payload), alignment])
        return head + b"\xcb" * (-(len(data) + len(head)) % alignment) + payload

    def table(width, items):
        offsets = (sum(map(len, items[:i])).to_bytes(width, "little") for i in range(len(items)))
        return bytes([len(items)]) + b"\xcb" * (width - 1) + b"".join(offsets) + b"".join(items)

    # f32, a pointer to it, scalar tiles of each, a token, the function, a view of one element,
    # its partition, and that partition's tile; then i32 and its scalar tile.
    one = (1).to_bytes(8, "little")
    types = [b"\x07", b"\x0c\0", b"\x0d\1\0", b"\x0d\0\0", b"\x11", b"\x10\1\2\0"]
    types += [b"\x0e\0\1" + one + b"\1" + one, b"\x0f\1" + one[:4] + b"\6\1\0\0\0\0\0"]
    types += [b"\x0d\0\1" + one, b"\x03", b"\x0d\x09\0"]
    body = bytes.fromhex("43 01 06 00 00 00  42 07 01  30 0a 0a 0a  10 08 00")
    body += bytes.fromhex("66 01 04 00 00 06 02 01 03  5c 00 00")
    function = bytes([1, 0, 5, 2, 0, len(body)]) + body
    data = MAGIC + bytes([13, minor, 0, 0])
    data += section(2, 8, function + b"\xcb" * (-len(function) % 8))
    data += section(4, 8, table(8, [b"\4" + struct.pack("f", value)]))
    data += section(5, 4, table(4, types))
    data += section(1, 4, table(4, [b"fill"]))
    return data + b"\0"
