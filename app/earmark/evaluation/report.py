"""A report as JSON, and as one HTML page with its plots inside."""

import base64
import html
import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .8rem; border-bottom: 1px solid #ccd; text-align: right; }
th:first-child, td:first-child { text-align: left; }
img { max-width: 100%; }
"""


@dataclass
class Report:
    title: str
    data: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, list[list[str]]] = field(default_factory=dict)
    """By heading. The first row names the columns."""
    _sections: list[str] = field(default_factory=list)

    def add_text(self, text: str) -> None:
        self._sections.append(f"<p>{html.escape(text)}</p>")

    def add_table(
        self, heading: str, columns: Sequence[str], rows: Iterable[Sequence[str]]
    ) -> None:
        self.tables[heading] = [list(columns), *map(list, rows)]
        lines = [
            "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row)
            for index, row in enumerate(self.tables[heading])
            for tag in ["td" if index else "th"]
        ]
        self._sections.append(
            f"<h2>{html.escape(heading)}</h2><table><tr>{'<tr>'.join(lines)}</table>"
        )

    def add_plot(self, heading: str, figure: Figure) -> None:
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=110)
        source, name = base64.b64encode(image.getvalue()).decode(), html.escape(heading)
        self._sections.append(
            f'<h2>{name}</h2><img alt="{name}" src="data:image/png;base64,{source}">'
        )

    def write(self, folder: Path) -> None:
        title = html.escape(self.title)
        head = f'<!doctype html><meta charset="utf-8"><title>{title}</title><style>{_STYLE}</style>'
        page = "\n".join([head, f"<h1>{title}</h1>", *self._sections])
        (folder / "report.html").write_text(page, encoding="utf-8")
        (folder / "report.json").write_text(json.dumps(self.data, indent=1), encoding="utf-8")
