"""A world made from a schema, on disk, for the tests of `worldhost fixture import`."""

import sys
import uuid
import zipfile

from authoring_shop import Shop


class InlineWorld(Shop):
    def __init__(self, cli, folder, monkeypatch, schema):
        self.cli, self.folder = cli, folder
        self.module = f"inline_{uuid.uuid4().hex}"
        self.name = f"{self.module}:world"
        (folder / f"{self.module}.py").write_text(
            "from pathlib import Path\nimport worldhost\n"
            f"world = worldhost.World('inline', '1.0.0', {schema!r}, "
            f"fixtures_dir=Path(__file__).parent / '{self.module}_fixtures')\n"
        )
        monkeypatch.chdir(folder)
        monkeypatch.setattr(sys, "path", [str(folder), *sys.path])

    def load(self, content, *flags, file="t.txt", table="t", id="made"):
        return super().load(content, *flags, file=file, table=table, id=id)

    def copy(self, database, *flags, id="made"):
        return self.fixture("import", id, "--database", str(database), *flags)


def write_workbook(path, **sheets):
    """A cell is a text, a number, a boolean, ("date", day number) or ("error", text)."""
    main = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    package = 'xmlns="http://schemas.openxmlformats.org/package/2006/relationships"'

    def cell(place, value):
        if isinstance(value, str):
            return f'<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>'
        if isinstance(value, tuple):
            kind = 's="1"' if value[0] == "date" else 't="e"'
            return f'<c r="{place}" {kind}><v>{value[1]}</v></c>'
        kind = 't="b"' if isinstance(value, bool) else ""
        return f'<c r="{place}" {kind}><v>{value + 0}</v></c>'

    with zipfile.ZipFile(path, "w") as book:
        listed = links = ""
        for n, (name, rows) in enumerate(sheets.items(), 1):
            listed += f'<sheet name="{name}" sheetId="{n}" r:id="r{n}"/>'
            links += (
                f'<Relationship Id="r{n}" Type="{office}/worksheet" Target="worksheets/s{n}.xml"/>'
            )
            data = ""
            for line, row in enumerate(rows, 1):
                cells = (cell(f"{chr(65 + at)}{line}", value) for at, value in enumerate(row))
                data += f'<row r="{line}">{"".join(cells)}</row>'
            xml = f"<worksheet {main}><sheetData>{data}</sheetData></worksheet>"
            book.writestr(f"xl/worksheets/s{n}.xml", xml)
        listed = f"<sheets>{listed}</sheets>"
        root = f'<Relationship Id="r" Type="{office}/officeDocument" Target="xl/workbook.xml"/>'
        styles = '<cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs>'
        for name, xml in {
            "_rels/.rels": f"<Relationships {package}>{root}</Relationships>",
            "xl/_rels/workbook.xml.rels": f"<Relationships {package}>{links}</Relationships>",
            "xl/workbook.xml": f'<workbook {main} xmlns:r="{office}">{listed}</workbook>',
            "xl/styles.xml": f"<styleSheet {main}>{styles}</styleSheet>",
        }.items():
            book.writestr(name, xml)
