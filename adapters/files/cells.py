"""A cell's text, without what spreadsheets and editors add to it."""

from __future__ import annotations

import unicodedata

FORMULA = ("=", "+", "-", "@", "\t", "\r")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200c\u200d\u2060\ufeff"))


def clean(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).translate(_INVISIBLE).replace("\xa0", " ")
    cell = cell.strip()
    if cell[:1] == "'" and (cell[1:2] in FORMULA or cell[1:].isdigit()):
        return cell[1:]
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell
