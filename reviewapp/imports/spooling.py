"""The files of one request lie end to end in one file, which is written and synced once."""

import io
import os
from collections.abc import Mapping
from typing import IO, Any

from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile
from django.core.files.uploadhandler import FileUploadHandler
from rest_framework.parsers import MultiPartParser

from reviewapp.base import storage


class Spooled(UploadedFile):
    """One of a request's files: the `size` bytes of the spool that start at `offset`."""

    def __init__(self, spool: UploadedFile, name: str | None, offset: int, size: int) -> None:
        super().__init__(spool, name, size=size)
        self.spool, self.offset = spool, offset


class _Spooler(FileUploadHandler):
    chunk_size = 2**18

    def __init__(self) -> None:
        super().__init__()
        # Django closes it with the request, or when parsing fails.
        self.file = TemporaryUploadedFile("spool", None, 0, None)

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self.file.write(raw_data)

    def file_complete(self, file_size: int) -> Spooled:
        return Spooled(self.file, self.file_name, self.file.tell() - file_size, file_size)


class SpoolingParser(MultiPartParser):
    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> Any:
        assert parser_context is not None
        parser_context["request"].upload_handlers[:] = [_Spooler()]
        return super().parse(stream, media_type, parser_context)


class Stretch(io.RawIOBase):
    """Part of a stored file as a file of its own. Only what is read is fetched."""

    def __init__(self, name: str, offset: int, size: int) -> None:
        self._name, self._offset, self._size, self._position = name, offset, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        if position < 0:
            raise OSError("before the start of the file")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        size = max(min(len(buffer), self._size - self._position), 0)
        data = storage.read_part(self._name, self._offset + self._position, size)
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
