"""Reading a table from bytes, and what it then holds."""

import io

from ctfcalc.formats.tables import read_table


def read(text, **options):
    return read_table(io.BytesIO(text.encode() if isinstance(text, str) else text), **options)


def content(table):
    return {
        column.name: [column.labels[code] if code >= 0 else None for code in column.codes] for column in table.columns
    }
