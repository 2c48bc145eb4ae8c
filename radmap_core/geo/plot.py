"""Quick pictures of results."""

from typing import Any

import numpy as np
from matplotlib import pyplot

from radmap_core.geo.map import Map


def plot_map(source: Map, axes: Any = None, colour_bar: bool = True, **style: Any) -> Any:
    axes = axes or pyplot.subplots(layout="constrained")[1]
    upright = source.on(source.grid.metric())
    west, south, east, north = upright.grid.lattice.bounds
    image = axes.imshow(np.ma.masked_invalid(upright.estimate), extent=(west, east, south, north), **style)
    axes.ticklabel_format(style="plain", useOffset=False)
    axes.set(xlabel="x (m)", ylabel="y (m)")
    axes.locator_params(nbins=5)
    if colour_bar:
        label = source.quantity.replace("_", " ") + (f" ({source.unit})" if source.unit else "")
        axes.figure.colorbar(image, ax=axes, label=label, shrink=0.8)
    return axes
