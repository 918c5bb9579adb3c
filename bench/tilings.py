"""Time the tiling that tirc chooses for GEMMs of random shapes, beside fixed tiles and cuBLAS. Needs a GPU and PyTorch.

Usage: tilings.py TIRC BUILT RESULT.json [SHAPES [SEED]]

The result has every time, so the rates of passes/grid/machine.cpp can be fitted to it.
"""

import json
import random
import statistics
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from linear_layers import build_gemm, time_gemms
from rows import TILES

Shape = tuple[int, int, int]


def draw_shape(rng: random.Random) -> Shape:
    """Any number of rows, and the widths that models have."""
    rows = round(2 ** rng.uniform(0, 12.5))
    return rows, round(2 ** rng.uniform(2, 6.5)) * 128, round(2 ** rng.uniform(2, 6.8)) * 128


def build_all(pool: ThreadPoolExecutor, tirc: str, folder: Path, shape: Shape) -> list[Future[Path]]:
    folder.mkdir(parents=True, exist_ok=True)
    sizes: dict[str, object] = dict(zip("MNK", shape, strict=True))
    return [pool.submit(build_gemm, tirc, folder / "chosen.so", sizes),
            *(pool.submit(build_gemm, tirc, folder / f"{'x'.join(map(str, tiles.values()))}.so", sizes | tiles,
                          "--keep-tiles")
              for tiles in TILES)]


def main(tirc: str, built: str, result: str, count: str = "50", seed: str = "0") -> None:
    rng = random.Random(int(seed))
    shapes = {"x".join(map(str, shape)): shape for shape in (draw_shape(rng) for _ in range(int(count)))}
    with ThreadPoolExecutor() as pool:
        jobs = {name: build_all(pool, tirc, Path(built, name), shape) for name, shape in shapes.items()}
    times = {name: time_gemms(*shape, [job.result() for job in jobs[name]], rounds=2) for name, shape in shapes.items()}
    Path(result).write_text(json.dumps(times, indent=1))
    fixed = [min(time for name, time in each.items() if name[0].isdigit()) / each["chosen"] for each in times.values()]
    library = [each["cuBLAS"] / each["chosen"] for each in times.values()]
    for peer, ratios in (("the best fixed tiles", fixed), ("cuBLAS", library)):
        print(f"against {peer}: mean {statistics.geometric_mean(ratios):.3f},",
              f"least {min(ratios):.3f}, of {len(ratios)}")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) >= 4 else sys.exit(__doc__)
