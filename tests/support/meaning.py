"""What compiler output means, free of the names and timings that vary from run to run."""

import hashlib
import re
import struct
from collections.abc import Iterator

ELF_MAGIC = b"\x7fELF"
FATBIN_MAGIC = struct.pack("<I", 0xBA55ED50)
CUBIN_CODE_SECTIONS = (".text.", ".nv.constant", ".nv.global.init")


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def text_lines(data: bytes) -> list[str]:
    """Non-blank lines, without the temporary names and timings that vary from run to run."""
    text = data.decode(errors="replace")
    text = re.sub(r"[^\s\"']*tmpxft_[0-9a-f]+_[0-9a-f]+(-\d+)?", "TEMP", text)
    text = re.sub(r"Compile time = [0-9.]+ ms", "Compile time", text)
    return [line.strip() for line in text.splitlines() if line.strip()]


def c_string(table: bytes, offset: int) -> str:
    return table[offset : table.index(b"\0", offset)].decode()


def elf_sections(image: bytes) -> dict[str, bytes]:
    """Sections of a 64-bit little-endian ELF file, by name."""
    if not image.startswith(ELF_MAGIC):
        raise ValueError("not an ELF file")
    (table,) = struct.unpack_from("<Q", image, 0x28)
    entry_size, count, names_index = struct.unpack_from("<HHH", image, 0x3A)
    headers = [struct.unpack_from("<I20xQQ", image, table + i * entry_size) for i in range(count)]
    bodies = [image[offset : offset + size] for _, offset, size in headers]
    return {
        c_string(bodies[names_index], h[0]): body for h, body in zip(headers, bodies, strict=False)
    }


def defines_main(sections: dict[str, bytes]) -> bool:
    symbols = struct.iter_unpack("<I2xH16x", sections.get(".symtab", b""))
    return any(index and c_string(sections[".strtab"], name) == "main" for name, index in symbols)


def ptx_meaning(data: bytes) -> list[str]:
    return [line for line in text_lines(data.rstrip(b"\0")) if not line.startswith("//")]


def cubin_meaning(image: bytes) -> list[str]:
    sections = elf_sections(image)
    (flags,) = struct.unpack_from("<I", image, 0x30)  # Holds the target architecture.
    code = sorted(name for name in sections if name.startswith(CUBIN_CODE_SECTIONS))
    return [f"cubin flags {flags:#x}", *(f"{name} {digest(sections[name])}" for name in code)]


def fatbin_images(data: bytes) -> Iterator[tuple[str, bool, bytes]]:
    """Yields (label, is compressed, payload) for each image in a run of fat binaries."""
    start = data.find(FATBIN_MAGIC)
    while start >= 0:
        header_size, body_size = struct.unpack_from("<6xHQ", data, start)
        at, end = start + header_size, start + header_size + body_size
        while at < end:
            kind, skip, size, packed_size, arch = struct.unpack_from("<H2xIQI8xI", data, at)
            if not skip:
                raise ValueError("damaged fat binary")
            label = f"{'ptx' if kind == 1 else 'cubin'} for sm_{arch}"
            yield label, packed_size != 0, data[at + skip : at + skip + (packed_size or size)]
            at += skip + size
        start = data.find(FATBIN_MAGIC, end)


def fatbin_meaning(data: bytes) -> list[str]:
    lines = []
    for label, compressed, payload in fatbin_images(data):
        if compressed:
            content = [digest(payload)]
        elif payload.startswith(ELF_MAGIC):
            content = cubin_meaning(payload)
        else:
            content = ptx_meaning(payload)
        lines += [f"{label}: {line}" for line in content]
    return lines


def device_meaning(sections: dict[str, bytes]) -> list[str]:
    """The device code inside a host ELF file."""
    if "__nv_relfatbin" in sections:
        # Relocatable device code holds a module id that may change on every run of nvcc.
        return [f"relocatable {label}" for label, _, _ in fatbin_images(sections["__nv_relfatbin"])]
    return fatbin_meaning(sections.get(".nv_fatbin", b""))


def depfile_meaning(data: bytes) -> list[str]:
    """One "target needs file" line for each edge in a Make dependency file."""
    edges = set()
    for rule in data.decode().replace("\\\n", " ").splitlines():
        target, colon, rest = rule.partition(":")
        if colon:
            target = target.strip().replace("\\ ", " ")  # nvcc leaves spaces here unescaped.
            files = re.findall(r"(?:\\ |\S)+", rest) or ["nothing"]
            edges.update(f"{target} needs {file}" for file in files)
    return sorted(edges)
