"""What a user can choose about an import, read alike from the command, the API and the page."""

import codecs
from collections.abc import Mapping

from reviewapp.base.refusals import Refused
from reviewapp.imports import tables
from reviewapp.imports.interface import Importer
from reviewapp.imports.plan import Attachment, ClassChoice

NOWHERE = "none"
# The page's list. The command and the API take any of Python's encodings.
ENCODINGS = {
    "cp1252": "Western European (Windows-1252)",
    "cp1250": "Central European (Windows-1250)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp1253": "Greek (Windows-1253)",
    "cp1254": "Turkish (Windows-1254)",
    "cp1255": "Hebrew (Windows-1255)",
    "cp1256": "Arabic (Windows-1256)",
    "cp1257": "Baltic (Windows-1257)",
    "cp874": "Thai (Windows-874)",
    "cp932": "Japanese (Shift JIS)",
    "gb18030": "Simplified Chinese (GB18030)",
    "cp950": "Traditional Chinese (Big5)",
    "cp949": "Korean (Windows-949)",
    "cp437": "Names in a zip: English (code page 437)",
    "cp850": "Names in a zip: Western European (code page 850)",
    "cp852": "Names in a zip: Central European (code page 852)",
    "cp857": "Names in a zip: Turkish (code page 857)",
    "cp866": "Names in a zip: Cyrillic (code page 866)",
}


def encoding(name: str) -> str:
    try:
        # Unlike a lookup, this refuses the codecs that are not for text.
        "a".encode(name or "utf-8")
    except (LookupError, ValueError):
        raise Refused(
            f"There is no encoding “{name[:50]}”. Examples are windows-1252 and shift-jis."
        ) from None
    return name and codecs.lookup(name).name


def layer(importer: Importer, name: str, where: str = "") -> str:
    if name and name not in importer.layers:
        allowed = (
            f"Use {' or '.join(importer.layers)}." if importer.layers else "This project has no classes."
        )
        raise Refused(f"{where}“{name[:50]}” is not a layer. {allowed}")
    return name


def class_choice(importer: Importer, to: str, name: str = "", where: str = "") -> ClassChoice:
    """`to` is a layer or "none", and `name` the class to join or to create there, if not the file's own."""
    if (to := tables.plain(to)) in (NOWHERE, "nowhere"):
        return ClassChoice()
    if not to:
        raise Refused(f"{where}The layer is missing. Use {', '.join(importer.layers)} or {NOWHERE}.")
    return ClassChoice(layer(importer, to, where), name.strip())


def read_classes(importer: Importer, source: Attachment, encoding: str) -> Mapping[str, ClassChoice]:
    columns = {"class": ["label", "category"], "layer": [], "name": ["new name", "goes to"]}
    required = [["class"], ["layer"]]
    table = tables.read(source.data, name=source.name, columns=columns, required=required, encoding=encoding)
    chosen: dict[str, ClassChoice] = {}
    for row in table.rows:
        where = f"{source.name}, {row.position}: "
        choice = class_choice(importer, row.cells["layer"], row.cells.get("name", ""), where)
        if chosen.setdefault(row.cells["class"], choice) != choice:
            raise Refused(f"{where}An earlier line sends “{row.cells['class'][:100]}” elsewhere.")
    return chosen
