"""Map sheets: each has a scale bar, a north arrow, a legend, and hatching where nothing was surveyed."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely
from matplotlib import colormaps, colors, patheffects, ticker
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from shapely.plotting import patch_from_polygon

from radmap_core.assess.picture import Picture
from radmap_core.assess.report.wording import amount, number
from radmap_core.geo.crs import WGS84, project
from radmap_core.geo.grid import Grid
from radmap_core.geo.layer import Layer
from radmap_core.geo.map import Map
from radmap_core.methods.base import Readings
from radmap_core.physics.lattice import Array

_WIDTH = 7.4  # inches: the text width of a printed page
_UNSURVEYED: Any = {"facecolor": "#f2f2f2", "edgecolor": "#c4c4c4", "hatch": "////", "linewidth": 0}
_HALO = [patheffects.withStroke(linewidth=2.5, foreground="white")]
_BELOW, _WATER = "#dce9f2", "#1f6fb2"
_MOST_PIXELS, _MOST_DOTS, _MOST_MARKS = 1200, 40_000, 20


def _round_below(value: float) -> float:
    decade = 10.0 ** math.floor(math.log10(value))
    return max(step for step in (1, 2, 5) if step * decade <= value * 1.001) * decade


def colour_scale(values: Array) -> colors.Normalize:
    """Logarithmic when the values span more than a factor of 10. The top is the highest value."""
    low, high = float(np.nanquantile(values, 0.02)), float(np.nanmax(values))
    if high > 0 and high > 10 * max(np.nanquantile(values, 0.25), 0) and np.nanmedian(values) > 0:
        return colors.LogNorm(max(low, float(np.nanmedian(values)) / 10, high / 1e5), high, clip=True)
    # An even site is not stretched until its noise looks like a pattern.
    return colors.Normalize(low, max(high, low + abs(low) / 2) if high or low else 1)


def colour_bar(figure: Any, artist: Any, axes: Any, label: str) -> None:
    bar = figure.colorbar(artist, ax=axes, label=label, shrink=0.75, aspect=24, pad=0.02)
    if isinstance(norm := artist.norm, colors.LogNorm):
        bar.locator = ticker.LogLocator(subs=(1, 2, 5) if norm.vmax < 500 * norm.vmin else (1,))  # type: ignore[operator]
    bar.formatter = ticker.FuncFormatter(lambda value, _: number(value))
    bar.minorticks_off()


@dataclass
class Sheet:
    grid: Grid  # in true metres
    water: Array | None = None  # share of each cell

    def frame(self, axes: Any, labelled: bool = True) -> None:
        west, south, east, north = self.grid.lattice.bounds
        axes.add_patch(Rectangle((west, south), east - west, north - south, zorder=-1, **_UNSURVEYED))
        if self.has_water:
            axes.contour(
                *self.grid.lattice.centres(), self.water, [0.5], colors=_WATER, linewidths=0.7, zorder=3
            )
        axes.set(xlim=(west, east), ylim=(south, north), aspect="equal", xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color="0.4", linewidth=0.6)
        length = _round_below((east - west) / 4)
        left, text = 0.03, amount(length / 1000, "km") if length >= 1000 else amount(length, "m")
        ends = [left, left + length / (east - west)]
        halo = [patheffects.withStroke(linewidth=5, foreground="white")]
        axes.plot(ends, [0.04] * 2, "k", lw=2.5, transform=axes.transAxes, path_effects=halo, zorder=9)
        words: Any = {
            "xycoords": "axes fraction",
            "textcoords": "offset points",
            "path_effects": _HALO,
            "zorder": 9,
        }
        axes.annotate(text, (np.mean(ends), 0.04), (0, 5), ha="center", **words)
        if self.grid.crs is not None:
            self._north_arrow(axes, words)
        if labelled:
            self._coordinates(axes)

    @property
    def has_water(self) -> bool:
        return (
            self.water is not None and min(self.water.shape) > 1 and self.water.min() < 0.5 < self.water.max()
        )

    def _north_arrow(self, axes: Any, words: dict[str, Any]) -> None:
        x, y = (axis[:1] for axis in self.grid.outline())
        longitude, latitude = project(x, y, self.grid.crs, WGS84)
        to_x, to_y = project(longitude, latitude - 1e-4, WGS84, self.grid.crs)
        south = np.array([to_x[0] - x[0], to_y[0] - y[0]])
        arrow = {"arrowstyle": "-|>", "color": "k", "path_effects": _HALO}
        offset = 30 * south / np.hypot(*south)
        axes.annotate("N", (0.955, 0.975), offset, ha="center", weight="bold", arrowprops=arrow, **words)

    def _coordinates(self, axes: Any) -> None:
        west, south, east, north = self.grid.lattice.bounds
        if self.grid.crs is None:
            axes.xaxis.set_major_locator(ticker.MaxNLocator(6))
            axes.yaxis.set_major_locator(ticker.MaxNLocator(6))
            axes.set(xlabel="x (m), in the survey's own frame", ylabel="y (m)")
            return
        shares = np.array([0.15, 0.5, 0.85])
        x, y = west + shares * (east - west), south + shares * (north - south)
        longitude = project(x, np.full(3, south), self.grid.crs, WGS84)[0]
        latitude = project(np.full(3, west), y, self.grid.crs, WGS84)[1]
        places = 5 if east - west < 500 else 4
        axes.set_xticks(x, [f"{abs(v):.{places}f}° {'E' if v >= 0 else 'W'}" for v in longitude])
        axes.set_yticks(y, [f"{abs(v):.{places}f}° {'N' if v >= 0 else 'S'}" for v in latitude])
        axes.tick_params(labelsize=7.5, colors="0.3")

    def _picture(self, content: Callable[[Any, Any], Sequence[Any]], tallest: float = 5.2) -> Picture:
        def draw(figure: Any) -> None:
            figure.set_layout_engine("compressed")
            axes = figure.subplots()
            keys = [*content(figure, axes), Patch(label="not surveyed", **_UNSURVEYED)]
            if self.has_water:
                keys.append(Line2D([], [], color=_WATER, linewidth=0.9, label="water's edge"))
            self.frame(axes)
            figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False, handleheight=1.2)

        rows, columns = self.grid.shape
        return Picture(draw, (_WIDTH, float(np.clip(5.9 * rows / columns, 1.8, tallest)) + 0.8))

    def image(self, axes: Any, values: Array, **style: Any) -> Any:
        """Cells too many to show are pooled by their maximum, so that no hot spot is lost."""
        step = math.ceil(max(values.shape) / _MOST_PIXELS)
        for axis in (0, 1):
            values = np.fmax.reduceat(values, np.arange(0, values.shape[axis], step), axis)
        west, south, east, north = self.grid.lattice.bounds
        return axes.imshow(values, extent=(west, east, south, north), interpolation="nearest", **style)

    def _marks(self, axes: Any, hotspots: Layer) -> list[Any]:
        points = hotspots.frame.geometry[:_MOST_MARKS]
        style: Any = {"marker": "o", "ms": 9, "mfc": "none", "mec": "k", "mew": 1.2, "ls": "none"}
        axes.plot(points.x, points.y, path_effects=_HALO, zorder=6, **style)
        for rank, point in enumerate(points, 1):
            words: Any = {"textcoords": "offset points", "weight": "bold", "path_effects": _HALO, "zorder": 7}
            axes.annotate(str(rank), (point.x, point.y), (6, 5), **words)
        return [Line2D([], [], label="hot spot, by rank", **style)] if len(points) else []

    def raster(
        self, source: Map, label: str, palette: str = "YlOrRd", hotspots: Layer | None = None
    ) -> Picture:
        def content(figure: Any, axes: Any) -> list[Any]:
            values = source.on(self.grid).estimate
            colour_bar(figure, self.image(axes, values, cmap=palette, norm=colour_scale(values)), axes, label)
            return self._marks(axes, hotspots) if hotspots else []

        return self._picture(content, 3.6)

    def dots(self, axes: Any, readings: Readings, **style: Any) -> Any:
        step = len(readings) // _MOST_DOTS + 1
        order = np.argsort(readings.value)[::-step][::-1]  # the highest is kept, and lies on top
        size = float(np.clip(20_000 / len(order), 1.5, 14))
        return axes.scatter(readings.x[order], readings.y[order], size, readings.value[order], lw=0, **style)

    def track(self, readings: Readings, surveyed: Map, label: str) -> Picture:
        def content(figure: Any, axes: Any) -> list[Any]:
            self.image(axes, surveyed.on(self.grid).estimate * 0, cmap=colors.ListedColormap(["white"]))
            dots = self.dots(axes, readings, cmap="viridis", norm=colour_scale(readings.value))
            colour_bar(figure, dots, axes, label)
            return [Line2D([], [], marker="o", ms=3, ls="none", color="#31688e", label="one reading")]

        return self._picture(content, 3.6)

    def zones(self, zones: Layer, hotspots: Layer) -> Picture:
        def content(figure: Any, axes: Any) -> list[Any]:
            frame = zones.frame.to_crs(self.grid.crs) if self.grid.crs else zones.frame
            shades = colormaps["YlOrRd"](np.linspace(0.32, 0.85, max(len(zones.settings["thresholds"]), 2)))
            keys: list[Any] = []
            for row in frame[frame["kind"] != "unsurveyed"].itertuples():
                shade: Any = _BELOW if row.kind == "below" else shades[row.level - 1]
                style: Any = {"facecolor": shade, "linewidth": 0}
                if row.kind == "cautious":
                    style = {"facecolor": (shade, 0.4), "edgecolor": shade * [0.55, 0.55, 0.55, 1]}
                    style |= {"linewidth": 0.6}
                if row.kind == "cautious" and row.level == 1:  # so that no hatching shows through
                    axes.add_patch(patch_from_polygon(shapely.normalize(row.geometry), fc="white", lw=0))
                axes.add_patch(patch_from_polygon(shapely.normalize(row.geometry), **style))
                keys.insert(0, Patch(label=row.zone, **style))
            return [*keys, *self._marks(axes, hotspots)]

        return self._picture(content, 4.2)
