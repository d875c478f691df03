"""Lists the files of a folder or a zip. A bad one is listed too, and says why when it is read."""

import os
import re
import stat
import struct
import threading
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from ml import memory_budget
from reviewapp.base import names
from reviewapp.images.decoding import MAX_BYTES, BadImage, check_size
from reviewapp.imports.charsets import HOW_TO_NAME

MAX_PATH_CHARACTERS = 500
MAX_PATH_BYTES = 1_500
MAX_ZIP_ENTRIES = 1_000_000
MAX_ZIP_INDEX_BYTES = 250_000_000
MAX_ZIP_EXPANDED_BYTES = 500_000_000_000
MAX_ZIP_RATIO = 200
# Uncompressed images on a flat background pack very well, and a small archive can do no harm.
ZIP_RATIO_APPLIES_FROM_BYTES = 1_000_000_000

_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "icon\r", "@eadir", "$recycle.bin"}
_OTHER_ARCHIVES = {".7z", ".rar", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".zst"}
_ENCRYPTED_FLAG, _UTF8_FLAG, _UNICODE_PATH_FIELD = 0x1, 0x800, 0x7075


class BadSource(ValueError):
    """A folder or archive that can't be imported at all."""


class UnknownEncoding(BadSource):
    """A zip whose names can be read once the user has named their encoding."""


class Unreadable(BadImage):
    """The file could not be had just now, which says nothing about its content."""


@dataclass(frozen=True)
class SourceFile:
    path: str
    size: int
    stamp: str  # Changes whenever the content does; empty where only reading can tell.
    read: Callable[[], bytes]  # Thread-safe; raises BadImage.
    changed: float = 0  # When it was last written, in seconds since 1970, where that is known.

    def read_counted(self) -> bytes:
        """For a function that is `limited` by the memory budget."""
        # A larger file is refused unread.
        memory_budget.take(self.size if self.size <= MAX_BYTES else 0)
        return self.read()


def clean_path(text: str) -> str:
    """The one spelling of a path, whichever system wrote it: NFC, relative, with forward slashes."""
    if re.search(r"[\ud800-\udfff]", text):
        raise BadImage("the name is not valid UTF-8: rename the file")
    if re.search(r"[\x00-\x1f\x7f-\x9f]", text):
        raise BadImage("the name has a control character: rename the file")
    parts = _parts(unicodedata.normalize("NFC", text))
    if ".." in parts:
        raise BadImage("unsafe path: it contains '..'")
    path = "/".join(parts)
    if not path:
        raise BadImage("the name is empty")
    if len(path) > MAX_PATH_CHARACTERS or len(path.encode()) > MAX_PATH_BYTES:
        raise BadImage(
            f"the path is too long: the limit is {MAX_PATH_CHARACTERS} characters or {MAX_PATH_BYTES:,} bytes"
        )
    return path


def printable(text: str) -> str:
    """Any path, even one that `clean_path` refuses, as a report can name it."""
    return names.printable("/".join(_parts(text)))[: MAX_PATH_BYTES // 4] or "\ufffd"


def is_clutter(path: str) -> bool:
    """Whether the path is hidden, or something that an operating system leaves in folders."""
    return any(part.lower() in _CLUTTER or (part[0] == "." and part != "..") for part in _parts(path))


def walk(root: Path) -> Iterator[SourceFile]:
    """The files under `root` as they are met, paths not yet cleaned. Links lead only to files inside it."""
    root = root.resolve()
    try:
        # One open listing for each level, so that memory does not grow with the folder.
        levels = [("", os.scandir(root))]
    except OSError as error:
        raise BadSource(f"{root} can't be read: {error.strerror}.") from error
    while levels:
        prefix, children = levels[-1]
        for child in children:
            if is_clutter(child.name):
                continue
            if not child.is_dir(follow_symlinks=False):
                yield _file_entry(prefix + child.name, child.path, root)
                continue
            try:
                levels.append((f"{prefix}{child.name}/", os.scandir(child.path)))
                break
            except OSError as error:
                yield refused(prefix + child.name, f"unreadable folder: {error.strerror}")
        else:
            levels.pop()


def folder_entries(root: Path) -> list[SourceFile]:
    """The files under `root`, sorted by path."""
    # Which of two spellings of a name wins must not depend on the order of the directory.
    return listing(sorted(walk(root), key=lambda entry: entry.path))


@contextmanager
def open_zip(file: IO[bytes], encoding: str = "") -> Iterator[list[SourceFile]]:
    """The entries of a zip in a seekable file. Nothing is unpacked until an entry is read.

    `encoding` is for names that are not UTF-8.
    """
    try:
        _check_index(file)
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, OSError, NotImplementedError, UnicodeError, OverflowError) as error:
        raise BadSource(
            "The file is not a zip, or is damaged or broken off. Send or copy it again."
        ) from error
    with archive:
        _check_expansion(archive.infolist(), packed=file.seek(0, os.SEEK_END))
        # ZipFile counts its open members without a lock.
        lock = threading.Lock()
        # A CRC-32 is too weak to prove a file unchanged, so these entries have no stamp.
        yield listing(
            SourceFile(name, member.file_size, "", partial(_read_member, archive, member, lock))
            for member, name in zip(archive.infolist(), _names(archive.infolist(), encoding), strict=True)
            if not name.endswith(("/", "\\")) and not is_clutter(name)
        )


@contextmanager
def open_path(path: Path, encoding: str = "") -> Iterator[list[SourceFile]]:
    """The entries of a folder, a zip or a single image."""
    with ExitStack() as stack:
        try:
            if stat.S_ISDIR(path.stat().st_mode):
                entries = folder_entries(path)
            elif not path.is_file() or path.suffix.lower() in _OTHER_ARCHIVES:
                raise BadSource(f"{path} is not a folder, a zip or an image. Unpack other archives first.")
            else:
                file = stack.enter_context(path.open("rb"))
                if path.suffix.lower() == ".zip" or file.read(4) == b"PK\x03\x04":
                    entries = stack.enter_context(open_zip(file, encoding))
                else:
                    entries = listing([_file_entry(path.name, str(path), path.resolve().parent)])
        except OSError as error:
            raise BadSource(f"{path} can't be read: {error.strerror}.") from error
        yield entries


def _parts(path: str) -> list[str]:
    return [part for part in path.replace("\\", "/").split("/") if part not in ("", ".")]


def refused(path: str, reason: str) -> SourceFile:
    def read() -> bytes:
        raise BadImage(reason)

    return SourceFile(path, 0, "", read)


def listing(found: Iterable[SourceFile]) -> list[SourceFile]:
    """Cleans the entries' paths, refusing those that are unusable or already taken."""
    accepted: dict[str, SourceFile] = {}
    unusable = []
    for entry in found:
        try:
            path = clean_path(entry.path)
        except BadImage as error:
            unusable.append(refused(printable(entry.path), str(error)))
            continue
        if path in accepted:
            unusable.append(refused(path, "another file has the same path"))
        else:
            accepted[path] = SourceFile(path, entry.size, entry.stamp, entry.read, entry.changed)
    return sorted([*accepted.values(), *unusable], key=lambda entry: entry.path)


def _stamp(status: os.stat_result) -> str:
    # Copying tools preserve the modification time, but nothing can set the change time back.
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _file_entry(name: str, location: str, root: Path) -> SourceFile:
    try:
        status = os.stat(location)  # noqa: PTH116 (building a Path takes longer than the call)
    except OSError as error:
        return refused(name, f"unreadable: {error.strerror}")
    stamp = _stamp(status)
    return SourceFile(
        name, status.st_size, stamp, partial(_read_file, location, root, stamp), status.st_ctime
    )


def _read_file(location: str, root: Path, stamp: str) -> bytes:
    try:
        target = Path(os.path.realpath(location, strict=True))
        if not target.is_relative_to(root):
            raise BadImage("a link that leads out of the folder")
        status = target.stat()
        if not stat.S_ISREG(status.st_mode):
            raise BadImage("not a regular file (links to folders are not followed)")
        check_size(status.st_size)
        with target.open("rb") as file:
            data = file.read(status.st_size + 1)
            as_listed = _stamp(os.fstat(file.fileno())) == stamp
    except OSError as error:
        raise Unreadable(f"unreadable: {error.strerror}") from error
    if not as_listed or len(data) != status.st_size:
        raise Unreadable("the file is still being written: import it again")
    return data


def _check_index(file: IO[bytes]) -> None:
    """ZipFile loads the whole index at once, and has no public way to learn its size beforehand."""
    end = zipfile._EndRecData(file)  # type: ignore[attr-defined]
    if end is None:
        raise zipfile.BadZipFile
    entries, index_bytes = end[4:6]
    if entries > MAX_ZIP_ENTRIES or index_bytes > MAX_ZIP_INDEX_BYTES:
        raise BadSource(
            f"The zip lists too many files: the limit is {MAX_ZIP_ENTRIES:,}, "
            f"or {MAX_ZIP_INDEX_BYTES // 10**6} MB of names. Split it."
        )


def _check_expansion(members: list[zipfile.ZipInfo], *, packed: int) -> None:
    # A member over MAX_BYTES is refused on its own, unread, and so must not stop the rest.
    expanded = sum(member.file_size for member in members if member.file_size <= MAX_BYTES)
    if expanded > MAX_ZIP_EXPANDED_BYTES:
        raise BadSource(f"The zip expands to more than {MAX_ZIP_EXPANDED_BYTES // 10**9} GB. Split it.")
    if expanded > max(ZIP_RATIO_APPLIES_FROM_BYTES, packed * MAX_ZIP_RATIO):
        raise BadSource(
            f"The zip expands to more than {MAX_ZIP_RATIO} times its size. Unpack it and import the folder."
        )


def _names(members: list[zipfile.ZipInfo], encoding: str) -> list[str]:
    """Where a zip does not say, macOS has written UTF-8, and Windows the code page of its language."""
    written = [_member_name(member) for member in members]
    # One encoding for the whole zip, since a short name in a code page can be valid UTF-8 by chance.
    for tried in filter(None, ("utf-8", encoding)):
        with suppress(UnicodeError):
            return [name.decode(tried) if isinstance(name, bytes) else name for name in written]
    neither = f"neither UTF-8 nor {encoding}" if encoding else "not UTF-8"
    raise UnknownEncoding(
        f"The names in the zip are {neither}. Import the unpacked folder, or {HOW_TO_NAME} "
        "(Windows zips with cp850 in western Europe, cp866 in Russia and cp932 in Japan)."
    )


def _member_name(member: zipfile.ZipInfo) -> str | bytes:
    """Bytes, unless the zip flags the name as UTF-8 or, as WinRAR does, repeats it in a Unicode field."""
    if member.flag_bits & _UTF8_FLAG:
        return member.orig_filename
    name, extra = member.orig_filename.encode("cp437"), member.extra
    while len(extra) >= 4:
        field, length = struct.unpack_from("<HH", extra)
        if field == _UNICODE_PATH_FIELD and extra[5:9] == struct.pack("<I", zlib.crc32(name)):
            with suppress(UnicodeError):
                return extra[9 : 4 + length].decode()
        extra = extra[4 + length :]
    return name.decode() if name.isascii() else name


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, lock: threading.Lock) -> bytes:
    if member.flag_bits & _ENCRYPTED_FLAG:
        raise BadImage("encrypted: zip it again without a password")
    if stat.S_ISLNK(member.external_attr >> 16):
        raise BadImage("a link, not a regular file")
    # zipfile puts no bound on what bzip2 and LZMA expand to in memory.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise BadImage("unsupported compression: zip it again with Deflate, or import the unpacked folder")
    check_size(member.file_size)
    try:
        with lock, archive.open(member) as file:
            return file.read(member.file_size + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError) as error:
        raise BadImage("damaged in the zip (bad CRC or header)") from error
