"""A figure as a tool's result. It is drawn only when it is saved or shown."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from radmap_core.files import FilePath, written_whole
from radmap_core.result import Result

# Users' names are drawn as they stand, never as formulas.
_STYLE: Any = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}


@dataclass
class Picture(Result):
    draw: Callable[[Any], None]  # on a Matplotlib figure
    size: tuple[float, float]  # inches

    def png(self) -> bytes:
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        with rc_context(_STYLE):
            figure, image = Figure(self.size, layout="constrained"), io.BytesIO()
            self.draw(figure)
            figure.savefig(image, format="png", dpi=170, pil_kwargs={"compress_level": 3})
        return image.getvalue()

    def save(self, path: FilePath) -> None:
        with written_whole(path) as draft:
            draft.write_bytes(self.png())

    def plot(self, axes: Any = None, **style: Any) -> Any:
        """Draw in a new figure, or in the place of `axes` in theirs. Returns the first panel."""
        from matplotlib import pyplot, rc_context

        with rc_context(_STYLE):
            if axes is None:
                style = {"figsize": self.size, "layout": "constrained"} | style
                figure = pyplot.figure(**style)
            else:
                figure = axes.figure.add_subfigure(axes.get_subplotspec())
                axes.remove()
            self.draw(figure)
        return figure.axes[0]
