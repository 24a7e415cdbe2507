"""Regions as a table with bars, in plain text."""

import re
from collections.abc import Iterator, Sequence

from hbase_tables.model.declaration import Kind
from hbase_tables.plan.layout import layout_of
from hbase_tables.plan.review import Review
from hbase_tables.render.problems import printable
from hbase_tables.render.regions import regions_view
from hbase_tables.render.templates import render_template
from hbase_tables.render.view import View

MOST_COMMENT_ROWS = 32
_KEY_WIDTH = 36
_EIGHTHS = " ▏▎▍▌▋▊▉"

Column = tuple[str, str, Sequence[str]]
"""A heading, `<` or `>`, and the cells."""


def regions_text(view: View, most_rows: int | None = None, *, brief: bool = False) -> str:
    regions = view["regions"]
    columns: list[Column] = [
        ("region", ">", [str(it["number"]) for it in regions]),
        ("starts at", "<", _starts([it["start"] for it in regions])),
    ]
    if view["basis"]:
        drawn = not view["sample"] and not view["servers"]
        columns += [("expected", ">", [_expected(it) for it in regions])]
        columns += [("", "<", _bars([it["share"] or 0 for it in regions], 30))] if drawn else []
    if sample := view["sample"]:
        counts = [it["sampled"] for it in regions]
        columns += [
            ("keys", ">", [f"{count:,}" for count in counts]),
            ("sample", ">", [percent(count / sample["count"]) for count in counts]),
            ("", "<", _bars(counts, 30)),
        ]
    servers = ""
    if view["servers"]:
        columns += [_servers(regions), *_loads(regions)]
        counted: Column = ("regions", ">", [str(it["regions"]) for it in view["servers"]])
        servers = "\n".join(_table([_servers(view["servers"]), counted, *_loads(view["servers"])]))
    heading, *rows = _table(columns)
    if key := view["key"]:
        rows = [rows[key["region"] - 1]]
    elif most_rows and len(rows) > most_rows:
        rows = list(_abridged(rows, [it["share_at_most"] or 0 for it in regions], most_rows))
    context = {**view, "rows": "\n".join([heading, *rows]), "by_server": servers, "percent": percent, "brief": brief}
    return printable(render_template("report/regions.txt.j2", **context).strip("\n"))


def planned_chart(review: Review, cluster: str, planned: View) -> str:
    """For an object of a plan, if it is created with several regions or gets more."""
    resplit = any(change["label"] == "regions" for change in planned["changes"])
    if not resplit and planned["action"] != "create":
        return ""
    wanted = review.wanted[cluster]
    sections: View = {Kind.TABLE: wanted.tables, Kind.PHOENIX: wanted.phoenix}
    declaration = sections.get(planned["kind"], {}).get(planned["name"])
    layout = declaration and layout_of(declaration, wanted)
    return regions_text(regions_view(layout), MOST_COMMENT_ROWS, brief=True) if layout and layout.points else ""


def percent(share: float) -> str:
    return "0%" if not share else "<0.01%" if share < 1e-4 else f"{share:.2%}" if share < 0.01 else f"{share:.1%}"


def _expected(region: View) -> str:
    if region["share"] is not None:
        return percent(region["share"])
    return "?" if region["share_at_most"] == 1 else f"≤{percent(region['share_at_most'])}"


def _starts(keys: list[str]) -> list[str]:
    keys = [re.sub(r"^ | $", r"\\x20", key) for key in keys]
    shown = [key if len(key) <= _KEY_WIDTH else f"{key[: _KEY_WIDTH - 1]}…" for key in keys]
    return ["(first)", *(shown if len(set(shown)) == len(shown) else keys)[1:]]


def _servers(items: Sequence[View]) -> Column:
    return ("server", "<", [it["server"] or "(not open)" for it in items])


def _loads(items: Sequence[View]) -> list[Column]:
    return [
        ("size", ">", [_size(it["bytes"]) for it in items]),
        ("", "<", _bars([it["bytes"] for it in items], 12)),
        ("reads", ">", [f"{it['reads']:,}" for it in items]),
        ("writes", ">", [f"{it['writes']:,}" for it in items]),
        ("", "<", _bars([it["reads"] + it["writes"] for it in items], 12)),
    ]


def _size(size: int) -> str:
    return f"{size / 1024**3:,.1f}GiB" if size >= 1024**3 else f"{size >> 20}MiB" if size else "<1MiB"


def _bars(values: Sequence[float], width: int) -> list[str]:
    most = max(values)
    lengths = (max(round(value / most * width * 8), 1) if value else 0 for value in values)
    return [("█" * (length // 8) + _EIGHTHS[length % 8]).rstrip() for length in lengths]


def _table(columns: Sequence[Column]) -> list[str]:
    padded = []
    for heading, side, cells in columns:
        if width := max(map(len, (heading, *cells))):
            padded.append([f"{cell:{side}{width}}" for cell in (heading, *cells)])
    return ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]


def _abridged(rows: list[str], shares: list[float], most: int) -> Iterator[str]:
    """Both ends, the fullest regions and the emptiest, so that no hot spot is hidden."""
    ranked = sorted(range(len(rows)), key=lambda index: -round(shares[index] * len(rows), 1))
    kept = {*range(most // 4), *ranked[: most // 4], *ranked[-2:], *range(len(rows) - 2, len(rows))}
    previous = -1
    for index in sorted(kept):
        if index > previous + 1:
            yield f"{'…':>6}  {index - previous - 1} more"
        yield rows[index]
        previous = index
