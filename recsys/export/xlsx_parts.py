"""What every workbook of one sheet holds, apart from its cells (ECMA-376, part 1)."""

BOLD, EVERY_DIGIT, DATE = 1, 2, 3
"""Positions among the styles. Without the second, a barcode shows as 8.80E+12."""

SHEET = "xl/worksheets/sheet1.xml"
SHEET_END = "</sheetData></worksheet>"

_START = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-"


def sheet_start(n_columns: int, header: str) -> str:
    """Up to the end of the header row, which stays in view."""
    return (
        f'{_START}<worksheet {_MAIN}><sheetViews><sheetView tabSelected="1" workbookViewId="0">'
        '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView>'
        f'</sheetViews><cols><col min="1" max="{max(1, n_columns)}" width="18.7" customWidth="1"/>'
        f'</cols><sheetData><row r="1">{header}</row>'
    )


def _relations(**targets: str) -> str:
    each = (
        f'<Relationship Id="rId{number}" Type="{_RELATIONS}/{kind}" Target="{target}"/>'
        for number, (kind, target) in enumerate(targets.items(), 1)
    )
    space = f"{_SCHEMAS}/package/2006/relationships"
    return f'{_START}<Relationships xmlns="{space}">{"".join(each)}</Relationships>'


def _part(name: str, kind: str) -> str:
    content = f"{_TYPE}officedocument.spreadsheetml.{kind}+xml"
    return f'<Override PartName="/{name}" ContentType="{content}"/>'


def _style(number_format: int, font: int = 0) -> str:
    return (
        f'<xf numFmtId="{number_format}" fontId="{font}" fillId="0" borderId="0" xfId="0" '
        'applyNumberFormat="1" applyFont="1"/>'
    )


_FONT = '<sz val="11"/><name val="Calibri"/>'

FIXED_PARTS = frozendict(
    {
        "[Content_Types].xml": f'{_START}<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{_TYPE}package.relationships+xml"/>'
        '<Default Extension="xml" ContentType="application/xml"/>'
        f"{_part('xl/workbook.xml', 'sheet.main')}{_part(SHEET, 'worksheet')}"
        f"{_part('xl/styles.xml', 'styles')}</Types>",
        "_rels/.rels": _relations(officeDocument="xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": _relations(
            worksheet=SHEET.removeprefix("xl/"), styles="styles.xml"
        ),
        "xl/workbook.xml": f'{_START}<workbook {_MAIN} xmlns:r="{_RELATIONS}">'
        "<bookViews><workbookView/></bookViews>"
        '<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>',
        "xl/styles.xml": f"{_START}<styleSheet {_MAIN}>"
        '<numFmts count="1"><numFmt numFmtId="164" formatCode="yyyy-mm-dd hh:mm:ss"/></numFmts>'
        f'<fonts count="2"><font>{_FONT}</font><font><b/>{_FONT}</font></fonts>'
        '<fills count="2"><fill><patternFill patternType="none"/></fill>'
        '<fill><patternFill patternType="gray125"/></fill></fills>'
        '<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>'
        '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/>'
        f'</cellStyleXfs><cellXfs count="4">{_style(0)}{_style(0, 1)}{_style(1)}{_style(164)}'
        '</cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/>'
        "</cellStyles></styleSheet>",
    }
)
