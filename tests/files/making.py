"""Small files in each format, and shorthands for reading them."""

import csv
import io
import json
import zipfile

import openpyxl
import pytest

from app.errors import ApiError
from app.files.reading import Reading, ReadLimits, ReadOptions


def reading(content, name, limits=None, **options):
    content = content.encode() if isinstance(content, str) else content
    return Reading(io.BytesIO(content), name, ReadOptions(**options), ReadLimits(**limits or {}))


def read(content, name, **options):
    """The documents and the report."""
    upload = reading(content, name, **options)
    return [record.fields for record in upload], upload.report


def documents(content, name, **options):
    return read(content, name, **options)[0]


def refusal(content, name, **options):
    with pytest.raises(ApiError) as caught:
        read(content, name, **options)
    return caught.value


def as_csv(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


def as_json_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def as_xlsx(**sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    return saved(workbook)


def as_ods(rows):
    """`rows` is the XML inside its one sheet."""
    spaces = (
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    sheet = f'<office:spreadsheet><table:table table:name="one">{rows}</table:table></office:spreadsheet>'
    content = (
        f"<office:document-content {' '.join(spaces)}><office:body>{sheet}</office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return as_zip({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def saved(office_file):
    out = io.BytesIO()
    office_file.save(out)
    return out.getvalue()


def as_zip(members, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def as_pdf(*pages):
    """Each page is a list of lines. A page without any stands for a scan."""
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    for lines in pages:
        drawing = "BT /F 12 Tf 14 TL 50 700 Td " + " ".join(f"({line}) Tj T*" for line in lines) + " ET"
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents {len(objects) + 2} 0 R "
            "/Resources << /Font << /F 3 0 R >> >> >>"
        )
        objects.append(f"<< /Length {len(drawing)} >>\nstream\n{drawing}\nendstream")
    body, offsets = "%PDF-1.4\n", ""
    for number, content in enumerate(objects, 1):
        offsets += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    index = f"xref\n0 {size}\n0000000000 65535 f \n{offsets}trailer\n<< /Size {size} /Root 1 0 R >>\n"
    return f"{body}{index}startxref\n{len(body)}\n%%EOF\n".encode()
