"""Turns the records of `run.py --json FILE` into the table and the chart of docs/performance.md."""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import figure, rcParams

DOCS = Path(__file__).resolve().parent.parent / "docs"
NAMES = {
    "paddle18": "Paddle 1.8",
    "paddle26": "Paddle 2.6",
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
    "torch": "PyTorch",
    "jax": "JAX",
}
Row = dict[str, Any]


def lead(row: Row) -> float:
    return float(row["best"]["seconds"] / row["ours"])


def lead_over_paddle(row: Row) -> float:
    times = [r["seconds"] for r in row["records"] if r["engine"].startswith("paddle") and "error" not in r]
    return float(min(times) / row["ours"])


def memory(row: Row) -> str:
    """A process's peak only grows, so each engine counts with its first setting."""
    peaks = {r["engine"]: r["peak_mb"] for r in reversed(row["records"]) if "error" not in r}
    ours = peaks.pop("oarlock")
    return f"{ours:.0f} / {min(peaks.values()):.0f}"


def cells(row: Row) -> list[str]:
    ratio = f"**{lead(row):.2f}**" if row["ours"] <= row["target"] else f"{lead(row):.2f}"
    target = row["best"]["seconds"] / row["target"]
    return [f"{row['ours'] * 1e3:.3g}", NAMES[row["best"]["engine"]], f"{ratio} of {target:.2f}"]


def table(pairs: list[tuple[Row, Row]]) -> str:
    heads = ["workload", "1 thread, ms", "fastest peer", "lead", "2 threads, ms", "fastest peer", "lead"]
    lines = [[*heads, "lead over Paddle", "MB, ours / leanest"], ["---"] * 9]
    for one, two in pairs:
        over_paddle = f"{lead_over_paddle(one):.1f}, {lead_over_paddle(two):.1f}"
        lines.append([f"`{one['workload']}`", *cells(one), *cells(two), over_paddle, memory(one)])
    rows = [row for pair in pairs for row in pair]
    best, paddle = (np.exp(np.mean([np.log(ratio(row)) for row in rows])) for ratio in (lead, lead_over_paddle))
    met = sum(row["ours"] <= row["target"] for row in rows)
    summary = f"{met} of {len(rows)} meet their targets. The geometric mean of the lead is {best:.2f}"
    text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"{text}\n{summary} over the fastest peer and {paddle:.1f} over Paddle.\n"


def draw(pairs: list[tuple[Row, Row]]) -> None:
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "oarlock"})
    chart = figure.Figure((7, 0.3 * len(pairs) + 1), layout="constrained")
    axes, places = chart.subplots(), np.arange(len(pairs))
    for rows, shift, label in zip(zip(*pairs), (-0.2, 0.2), ("1 thread", "2 threads")):
        axes.barh(places + shift, [lead(row) for row in rows], 0.4, label=label)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_yticks(places, [one["workload"] for one, _ in pairs])
    axes.set(xlabel="speed, as a multiple of the fastest peer's", ylim=(len(pairs) - 0.4, -0.6))
    axes.legend()
    chart.savefig(DOCS / "performance.svg", metadata={"Date": None, "Creator": None})


def main(records: str) -> None:
    rows = {(row["workload"], row["threads"]): row for row in json.loads(Path(records).read_text())}
    pairs = [(row, rows[name, 2]) for (name, threads), row in rows.items() if threads == 1]
    draw(pairs)
    page = DOCS / "performance.md"
    page.write_text(re.sub(r"(?s)(?<=<!-- table -->\n).*(?=<!-- end -->)", table(pairs), page.read_text()))


if __name__ == "__main__":
    main(*sys.argv[1:])
