"""Reads back what a report or an Altair chart shows."""

import re
from html.parser import HTMLParser

import pandas as pd


class Report(HTMLParser):
    """A session's report.

    Attributes:
        hints: The tooltip of each bar and point, as in "A, yes: 1.2%".
        labels: The text that is drawn in the charts.
        tables: The cells of each row of each table of figures.
    """

    def __init__(self, session, folder):
        super().__init__()
        self.tags, self.links, self.hints, self.labels, self.tables = set(), [], [], [], []
        self._texts, self._open, self._is_in_table = [], None, False
        session.to_html(folder / "report.html")
        self.source = (folder / "report.html").read_text(encoding="utf-8")
        self.feed(self.source)
        self.text = " ".join("".join(self._texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]
        self._open = tag if "svg" in self.tags else None
        if ("class", "comparison") in attributes:
            self.tables.append([])
            self._is_in_table = True
        elif ("class", "comparison continued") in attributes:
            self._is_in_table = True
        elif self._is_in_table and tag == "tr":
            self.tables[-1].append([])

    def handle_endtag(self, tag):
        self._open = None
        self._is_in_table &= tag != "table"

    def handle_data(self, data):
        self._texts.append(data)
        if self._open in ("title", "text", "tspan"):
            (self.hints if self._open == "title" else self.labels).append(data)
        elif self._is_in_table and data.strip():
            self.tables[-1][-1].append(data.strip())

    def figures(self, group):
        """Return the figure of each bar or point of one series, in the order of the page."""
        return [x.rpartition(": ")[2] for x in self.hints if x.startswith(f"{group}, ")]


def plots_in(chart):
    """Return the data of each plot of a chart, in reading order."""
    spec = chart.to_dict(validate=False)

    def walk(part, data):
        data = part.get("data", data)
        if part.get("name") == "forests":
            return
        if "layer" in part:
            yield pd.DataFrame(spec["datasets"][data["name"]])
        for child in part.get("vconcat", []) + part.get("hconcat", []):
            yield from walk(child, data)

    return [*walk(spec, None)]


def numbers_in(text):
    return [float(x.replace(",", "")) for x in re.findall(r"-?\d[\d,]*(?:\.\d+)?", text)]
