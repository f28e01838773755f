"""Draw docs/sweeps.svg from the `sweeps` table of docs/benchmarks.md: python -m benchmarks.chart"""

from pathlib import Path

from matplotlib import rcParams
from matplotlib.figure import Figure

DOCS = Path(__file__).parent.parent / "docs"


def draw() -> None:
    section = (DOCS / "benchmarks.md").read_text().split("\n## sweeps\n")[1].split("\n#")[0]
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in section.splitlines() if line.endswith("× |")]
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "sweeps"})
    figure = Figure(figsize=(7, 3.4), layout="constrained")
    axes = figure.subplots()
    for corpus in dict.fromkeys(row[0] for row in rows):
        points = [(int(row[1]), float(row[-1].rstrip("×"))) for row in rows if row[0] == corpus]
        axes.plot(*zip(*points, strict=True), marker="o", label=corpus)
    axes.axhline(1, color="grey", linestyle="--", label="the faster of tomotopy and MALLET")
    topics = sorted({int(row[1]) for row in rows})
    axes.set(xscale="log", xlabel="Topics", ylabel="Times as fast, to the same likelihood", ylim=(0, None))
    axes.set_xticks(topics, map(str, topics))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(DOCS / "sweeps.svg", metadata={"Date": None})


if __name__ == "__main__":
    draw()
