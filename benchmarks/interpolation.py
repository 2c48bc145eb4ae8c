"""RadMap's maps beside those of PyKrige, SAGA and GDAL."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from benchmarks.timing import RADMAP, Run, timed

if TYPE_CHECKING:
    from benchmarks.blocks import Block


def _radmap(block: "Block", tool: str, *options: object) -> Run:
    output = block.survey.with_name(f"{tool}.tif")
    run = timed(f"radmap {tool}", [*RADMAP, tool, *block.options, *options, "-o", output])
    if not run.stopped:
        run.figures |= block.errors(output, inverted=tool == "reconstruct")
    return run


def _against(ours: Run, *peers: Run) -> Run:
    """Add how many times faster `ours` is than each peer."""
    for peer in peers:
        if ours.seconds and peer.seconds and not ours.stopped:
            ratio = f"{'over ' if peer.stopped else ''}{peer.seconds / ours.seconds:.3g}"
            ours.figures[f"× faster than {peer.name}"] = ratio
    return ours


def _grown(run: Run, smaller: Run, name: str) -> Run:
    run.name += f", {name}"
    if run.seconds and smaller.seconds and not (run.stopped or smaller.stopped):
        run.figures["× the time of the first"] = run.seconds / smaller.seconds
    return run


def bench_small(folder: Path) -> Iterator[Run]:
    """2,200 readings to 10,000 cells, with σ."""
    from benchmarks import blocks, peers

    block = blocks.small_block(folder)
    others = peers.pykrige(block), peers.saga_kriging(block)
    yield from others
    for tool in ("kriging", "reconstruct"):
        yield _against(_radmap(block, tool), *others)


def bench_idw(folder: Path) -> Iterator[Run]:
    """IDW with 32 neighbours: 100,000 readings to a million cells, and ten times that."""
    from benchmarks import blocks, peers

    for make, size in ((blocks.large_block, "100,000"), (blocks.huge_block, "1,000,000")):
        block = make(folder)
        others = peers.saga_idw(block), peers.gdal_idw(block)
        for run in (*others, _against(_radmap(block, "idw", "--neighbours", peers.NEIGHBOURS), *others)):
            run.name += f", {size}"
            yield run


def bench_large(folder: Path) -> Iterator[Run]:
    """100,000 readings to a million cells, with σ, and ten times that."""
    from benchmarks import blocks, peers

    large, huge = blocks.large_block(folder), blocks.huge_block(folder)
    saga = peers.saga_kriging(large)
    yield saga
    for tool in ("kriging", "reconstruct"):
        first = _against(_radmap(large, tool), saga)
        yield first
        yield _grown(_radmap(huge, tool), first, "ten times")


def bench_huge_saga(folder: Path) -> Iterator[Run]:
    """SAGA's kriging of a million readings, which only finishes under a cap of hours."""
    from benchmarks import blocks, peers

    yield peers.saga_kriging(blocks.huge_block(folder))


def bench_corridor(folder: Path) -> Iterator[Run]:
    """A corridor of 100 km by 500 m, flown due east and north-east, where its box is 80 times larger."""
    from benchmarks import blocks

    options = ["--crs", blocks.CRS, "--height", 60, "--cell-size", blocks.CELL, "-o", folder / "corridor.tif"]
    for tool in ("idw", "kriging", "reconstruct"):
        east, diagonal = (
            timed(f"radmap {tool}", [*RADMAP, tool, blocks.corridor(folder, bearing), *options])
            for bearing in (90, 45)
        )
        yield east
        yield _grown(diagonal, east, "diagonal")


def bench_help(folder: Path) -> Iterator[Run]:
    """Start-up."""
    yield timed("radmap --help", [*RADMAP, "--help"])
