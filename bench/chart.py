"""Draw the ratios that race.py measured. Needs Matplotlib.

Usage: chart.py RESULT.json CHART.svg
"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt


def draw(result: Path, chart: Path) -> None:
    measured = json.loads(result.read_text())
    names = [name.replace("_", " ") for name in measured["ratios"]]
    ratios = list(measured["ratios"].values())
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tirc", "font.size": 9})
    figure, axes = plt.subplots(figsize=(8, 0.26 * len(names) + 0.8), layout="constrained")
    bars = axes.barh(names, [ratio - 1 for ratio in ratios], left=1, height=0.65,
                     color=["#2a6fb0" if ratio >= 1 else "#b8612a" for ratio in ratios])
    axes.bar_label(bars, [f"{ratio:.3f}" for ratio in ratios], padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xlim(min(*ratios, 1) - 0.03, max(*ratios, 1) + 0.03)
    axes.set_xlabel(f"tirc's speed over the fastest peer's, on an {measured['gpu']}")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(chart, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    draw(Path(sys.argv[1]), Path(sys.argv[2]))
