"""What a sheet holds beside its values: merged cells, hidden rows, errors and bare formulas.

The reader of values reports none of these, so each format is looked at a second time.
"""

from __future__ import annotations

import io
import posixpath
import re
import zipfile
from collections import Counter
from dataclasses import dataclass, field
from xml.etree import ElementTree

from evenhand.data.sources.sheet_extent import (
    Extent,
    column_number,
    shared_texts,
    text_bytes,
    without_far_blanks,
)

UNCALCULATED = "(formula not calculated)"

# Some writers give every tag a prefix.
_TAG = rb"<(?:\w+:)?"
_FORMULA = re.compile(
    rb"<((?:\w+:)?)c\b([^>]*)(?<!/)>\s*<\1f\b(?:[^>]*/>|[^<]*</\1f>)\s*"
    rb"(?:<\1v\s*/>|<\1v>([^<]*)</\1v>)?\s*</\1c>"
)
_ERROR = re.compile(rb'(\st="e"[^>]*(?<!/)>(?:\s*</?(?:\w+:)?f\b[^<]*)*\s*<(?:\w+:)?v>)([^<]+)')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


@dataclass
class Marks:
    """A sheet's merged cells, hidden rows and errors. Rows and columns count from 0."""

    merged: list[tuple[int, range]] = field(default_factory=list)
    """The first column, and the rows, of each merged cell."""
    hidden: list[range] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)
    zero_columns: list[str] = field(default_factory=list)
    """Columns whose formulas all give 0, in a workbook that claims to be calculated."""
    extent: Extent = (0, 0, 0)
    text_bytes: int = 0
    """The length of the shared texts, each counted as often as it is used."""


def read_marks(content: bytes) -> tuple[bytes, dict[str, Marks] | None]:
    """The workbook as its values can be read, and each sheet's marks if the format shows them."""
    if not content.startswith(b"PK"):
        return content, _xls_marks(content)
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/workbook.xml" in archive.namelist():
            return _xlsx_marks(content, archive)
        return content, _ods_marks(archive) if "content.xml" in archive.namelist() else None


def _xlsx_marks(content: bytes, archive: zipfile.ZipFile) -> tuple[bytes, dict[str, Marks]]:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    is_stale = any(c.get("fullCalcOnLoad") in ("1", "true") for c in book.findall("{*}calcPr"))
    texts = shared_texts(archive)
    found, mended = {}, {}
    for sheet in book.findall("{*}sheets/{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        if link not in targets:
            continue
        part = posixpath.normpath(posixpath.join("/xl", targets[link]))[1:]
        xml = archive.read(part)
        marks = found[sheet.get("name", "")] = _layout_of(xml)
        readable, marks.extent = without_far_blanks(_readable(xml, marks, is_stale), texts)
        marks.text_bytes = text_bytes(xml, texts)
        if readable != xml:
            mended[part] = readable
    if not mended:
        return content, found
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as target:
        for part in archive.namelist():
            target.writestr(part, mended.get(part) or archive.read(part))
    return copy.getvalue(), found


def _layout_of(xml: bytes) -> Marks:
    marks = Marks()
    merges = _TAG + rb'mergeCell\s+ref="([A-Z]+)(\d+):[A-Z]+(\d+)"'
    for letters, first, last in re.findall(merges, xml) if b"mergeCell" in xml else ():
        marks.merged.append((column_number(letters) - 1, range(int(first) - 1, int(last))))
    row = 0
    is_hidden = re.compile(rb'\shidden="(?:1|true)"').search
    for attributes in re.findall(_TAG + rb"row\b([^>]*)>", xml) if is_hidden(xml) else ():
        numbered = re.search(rb'\sr="(\d+)"', attributes)
        row = int(numbered[1]) if numbered else row + 1
        if is_hidden(attributes):
            marks.hidden.append(range(row - 1, row))
    return marks


def _readable(xml: bytes, marks: Marks, is_stale: bool) -> bytes:
    """The sheet with a word for each formula that has no result, and only errors of old."""

    def column_of(cell: re.Match[bytes]) -> str:
        return b"".join(re.findall(rb'\sr="([A-Z]+)', cell[2])).decode()

    def marked(cell: re.Match[bytes]) -> bytes:
        # A formula may well give empty text.
        is_bare = not cell[3] and b't="str"' not in cell[2]
        if not is_bare and not (is_stale and cell[3] == b"0" and column_of(cell) not in computed):
            return cell[0]
        place = re.sub(rb'\st="\w+"', b"", cell[2])
        return b'<c%s t="inlineStr"><is><t>%s</t></is></c>' % (place, UNCALCULATED.encode())

    def known(error: re.Match[bytes]) -> bytes:
        marks.errors[error[2].decode(errors="replace")] += 1
        return error[1] + b"#N/A"

    if re.search(_TAG + rb"f\b", xml):
        # A program that cannot calculate stores 0 for each formula, and asks Excel to do it.
        computed, zeros = set(), Counter[str]()
        for cell in _FORMULA.finditer(xml):
            if cell[3] == b"0":
                zeros[column_of(cell)] += 1
            elif cell[3]:
                computed.add(column_of(cell))
        if not is_stale and not computed:
            marks.zero_columns = [column for column, cells in zeros.items() if cells > 1]
        xml = _FORMULA.sub(marked, xml)
    return _ERROR.sub(known, xml) if b't="e"' in xml else xml


def _xls_marks(content: bytes) -> dict[str, Marks] | None:
    import xlrd

    try:
        book = xlrd.open_workbook(
            file_contents=content, formatting_info=True, logfile=io.StringIO()
        )
    except Exception:
        return None  # The reader of values is more lenient, and has its own message.
    return {
        sheet.name: Marks(
            [(column, range(first, end)) for first, end, column, _ in sheet.merged_cells],
            [range(row, row + 1) for row, info in sheet.rowinfo_map.items() if info.hidden],
            Counter(
                xlrd.error_text_from_code.get(cell.value, "#N/A")
                for row in sheet.get_rows()
                for cell in row
                if cell.ctype == xlrd.XL_CELL_ERROR
            ),
        )
        for sheet in book.sheets()
    }


def _ods_marks(archive: zipfile.ZipFile) -> dict[str, Marks]:
    found, marks, row = {}, Marks(), 0
    with archive.open("content.xml") as xml:
        for _, element in ElementTree.iterparse(xml):
            if element.tag == _TABLE + "table":
                found[element.get(_TABLE + "name", "")], marks, row = marks, Marks(), 0
            elif element.tag == _TABLE + "table-row":
                rows = range(row, row + int(element.get(_TABLE + "number-rows-repeated", 1)))
                if element.get(_TABLE + "visibility", "visible") != "visible":
                    marks.hidden.append(rows)
                column = 0
                for cell in element:
                    if span := cell.get(_TABLE + "number-rows-spanned"):
                        marks.merged.append((column, range(row, row + int(span))))
                    if any(k.endswith("}value-type") and v == "error" for k, v in cell.items()):
                        marks.errors["".join(cell.itertext())] += 1
                    column += (repeats := int(cell.get(_TABLE + "number-columns-repeated", 1)))
                    if len(cell):
                        _, widest, cells = marks.extent
                        marks.extent = rows.stop, max(widest, column), cells + repeats
                row = rows.stop
                element.clear()
    return found
