"""The pieces of a report, before any format has been chosen. All of their text is plain."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Entry:
    text: str
    bold: bool = False
    value: float | None = None  # to sort by
    standing: str = ""  # of a score in the main table: see `Ranking.standing`


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: list[str]


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Table:
    """`groups` names runs of columns, from the second column on."""

    header: list[str]
    rows: list[list[Entry]]
    groups: list[tuple[str, int]] = field(default_factory=list)

    def by_group(self) -> list[tuple[str, "Table"]]:
        tables, start = [], 1
        for title, width in self.groups:
            keep = [0, *range(start, start + width)]
            rows = [[row[i] for i in keep] for row in self.rows]
            filled = [row for row in rows if any(entry.text for entry in row[1:])]
            tables.append((title, Table([self.header[i] for i in keep], filled)))
            start += width
        return tables or [("", self)]


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str


Block = Heading | Paragraph | Bullets | Code | Table | Picture
