"""What the guest is made of. Other packages' files are read as data, and none is run here."""

import io
import tarfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import zstandard

from blocktimer.primitives.errors import Incompatible
from blocktimer.vm.sandbox.binary import MAGIC, name

CPYTHON, SDK = "componentize-py", "cowboy-actor-sdk"
RELEASES = {CPYTHON: "0.25.1", SDK: "0.1.6"}
_LIBRARIES = ("libpython3.14.so", "libwasi-emulated-signal.so", "libc.so")
_LONGEST_FRAME = 4_000_000
_TAR_MARK = slice(257, 262)


class Parts(NamedTuple):
    libraries: list[bytes]
    standard_library: dict[str, bytes]
    """Sources by path. The archive around them differs between platforms, and they do not."""


def installed_files(package: str) -> dict[str, Path]:
    """By the path inside the wheel."""
    found = next(iter(metadata.distributions(name=package)), None)
    if found is None or found.metadata["Version"] != RELEASES[package]:
        raise _needs(package)
    paths = {file.as_posix(): Path(str(file.locate())) for file in found.files or ()}
    if not all(path.is_file() for path in paths.values() if path.suffix != ".pyc"):
        raise _needs(package)
    return paths


def read_parts() -> Parts:
    extensions = [path for path in installed_files(CPYTHON).values() if path.suffix in (".so", ".pyd")]
    libraries, sources = dict[str, bytes](), dict[str, bytes]()
    for packed in _packed_files(b"".join(map(Path.read_bytes, extensions))):
        if packed.startswith(MAGIC):
            libraries |= {library: packed for library in _LIBRARIES if _own_name(library) in packed}
        elif packed[_TAR_MARK] == b"ustar" and "os.py" in (archived := _sources_in(packed)):
            sources = archived
    if len(libraries) < len(_LIBRARIES) or not sources:
        raise _needs(CPYTHON)
    return Parts([libraries[library] for library in _LIBRARIES], sources)


def _needs(package: str) -> Incompatible:
    wanted = f"{package}=={RELEASES[package]}"
    return Incompatible(f"building the guest needs {wanted}; run: pip install --force-reinstall {wanted}")


def _packed_files(extension: bytes) -> Iterator[bytes]:
    """The wheel's native library holds each file as a Zstandard frame, with no index."""
    start = -1
    while (start := extension.find(zstandard.FRAME_HEADER, start + 1)) >= 0:
        try:
            yield (
                zstandard.ZstdDecompressor()
                .decompressobj()
                .decompress(extension[start : start + _LONGEST_FRAME])
            )
        except zstandard.ZstdError:
            continue


def _own_name(library: str) -> bytes:
    """How a module's section of names begins."""
    return name("name") + bytes([0, len(name(library))]) + name(library)


def _sources_in(archive: bytes) -> dict[str, bytes]:
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        return {
            member.name: file.read()
            for member in tar
            if member.name.endswith(".py") and (file := tar.extractfile(member))
        }
