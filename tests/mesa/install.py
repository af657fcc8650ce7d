"""Unpack Mesa's rusticl from Debian into a folder, for run.sh. This needs no root.

Usage: install.py FOLDER "SUITE..."

The libraries ask for a newer glibc than Debian 12 has, for a dozen functions. Running on that
glibc would take its own loader, in every child process too. So the demand is taken out of these
private copies, and shim.c supplies the functions.
"""

import os
import re
import struct
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
DRIVER = "libRusticlOpenCL.so.1"
PARTS_OF_GLIBC = ("libc.so", "libm.so", "ld-linux")


def output(*command: str | Path) -> str:
    plain = os.environ | {"LC_ALL": "C"}
    return subprocess.check_output(command, text=True, env=plain)


def numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]


def with_dependencies(name: str, folder: Path) -> set[str]:
    """The library `name` and all that it loads, but for glibc."""
    needed = re.findall(r"\(NEEDED\).*\[(.+)\]", output("readelf", "--dynamic", folder / name))
    others = [other for other in needed if not other.startswith(PARTS_OF_GLIBC)]
    return {name}.union(*(with_dependencies(other, folder) for other in others))


def accept_this_glibc(library: Path) -> None:
    """Replace each version of glibc that `library` needs and this machine lacks by its oldest."""
    here = numbers((os.confstr("CS_GNU_LIBC_VERSION") or "").removeprefix("glibc "))
    needs = output("readelf", "--version-info", library).partition("Version needs section")[2]
    found = re.findall(r"0x(\w+): +Name: GLIBC_([\d.]+) ", needs)
    too_new = [int(at, 16) for at, version in found if numbers(version) > here]
    if not too_new:
        return
    oldest = int(min(found, key=lambda need: numbers(need[1]))[0], 16)
    table = int(re.findall(r"Offset: 0x(\w+)", needs)[0], 16)
    # An Elf64_Vernaux: the hash of the version's name, flags, the index, and the name.
    need = struct.Struct("=IHHI")
    data = bytearray(library.read_bytes())
    name_hash, _, _, name = need.unpack_from(data, table + oldest)
    for at in too_new:
        _, flags, index, _ = need.unpack_from(data, table + at)
        need.pack_into(data, table + at, name_hash, flags, index, name)
    library.write_bytes(data)


def prepare(root: Path) -> None:
    """Make `root`/run, which has the libraries to load and the vendors for OpenCL's loader."""
    (driver,) = root.glob(f"usr/lib/*/{DRIVER}")
    run = root / "run"
    run.mkdir()
    for name in with_dependencies(DRIVER, driver.parent):
        accept_this_glibc(driver.parent / name)
        (run / name).symlink_to(driver.parent / name)
    # Mesa looks for clang's headers in ../lib, as seen from clang's library.
    (headers,) = root.glob("usr/lib/llvm-*/lib/clang")
    (root / "usr/lib/lib").symlink_to(headers.parent)
    shim = ["-shared", "-fPIC", "-O2", "-D_GNU_SOURCE", f'-DROOT="{root}"', str(HERE / "shim.c")]
    subprocess.run(["cc", *shim, "-o", run / "shim.so"], check=True)
    (run / "rusticl.icd").write_text(f"{run / DRIVER}\n")


def main(folder: str, suites: str) -> None:
    root = Path(folder).resolve()
    architecture = output("dpkg", "--print-architecture").strip()
    unpack = HERE.parent / "debian_root.sh"
    subprocess.run([unpack, root, architecture, suites, "mesa-opencl-icd"], check=True)
    prepare(root)


if __name__ == "__main__":
    main(*sys.argv[1:])
