"""A trained conversion, and its safetensors file."""

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from radmap_core.dose.ann.features import Cases, Recipe
from radmap_core.errors import InputError
from radmap_core.files import FilePath, written_whole
from radmap_core.methods.cascade import Cascade
from radmap_core.physics.lattice import Array
from radmap_core.result import Result
from radmap_core.version import VERSION

FORMAT_VERSION = 1
ENOUGH_CASES = 200
_BIN_WIDTHS = (10.0, 5000.0, 1.0)  # of height in m, total count in cps and dose rate in µSv/h
_LEAST_SHARE = 0.1


def net_rate(rate: Array, background: float) -> Array:
    return np.maximum(rate - background, _LEAST_SHARE * np.maximum(rate, 0))


def bins_of(height: Array, total: Array, dose: Array) -> Array:
    """One whole number for each bin of height, total count and dose rate."""
    bins = (np.column_stack([height, total, dose]) // _BIN_WIDTHS).clip(0, 2**20 - 1).astype(np.int64)
    return bins @ (1 << 40, 1 << 20, 1)


@dataclass(frozen=True)
class Calibration:
    dose_unit: str
    background: float  # the part of the rate that gives no dose on the ground
    gain: float  # makes the mean right, as a fit in logarithms gives the median
    spread: float  # the relative σ is hypot(spread, contrast_spread × contrast)
    contrast_spread: float
    scale_error: float


@dataclass
class Model(Result):
    recipe: Recipe
    calibration: Calibration
    networks: list[Cascade]  # whose outputs are averaged
    bins: Array  # of the training cases, sorted
    held_out: Array  # predicted and measured dose rates

    def convert(self, cases: Cases) -> tuple[Array, Array]:
        """The dose rate of each case, and its σ."""
        known = self.calibration
        logs = np.array([network(cases.inputs) for network in self.networks])
        dose = known.gain * np.exp(logs.mean(0)) * net_rate(cases.rate, known.background)
        measured = known.spread**2 + (known.contrast_spread * cases.contrast) ** 2 + known.scale_error**2
        # Unfamiliar ground: the networks disagree (a jackknife over the folds), or an input is out of range.
        unfamiliar = (len(logs) - 1) * logs.var(0) + self.networks[0].strain(cases.inputs).clip(max=0.5) ** 2
        return dose, np.sqrt(measured + unfamiliar) * dose

    def similar_cases(self, height: Array, total: Array, dose: Array) -> Array:
        wanted = bins_of(height, total, dose)
        return np.searchsorted(self.bins, wanted, "right") - np.searchsorted(self.bins, wanted)

    def save(self, path: FilePath) -> None:
        tensors = {"bins": self.bins, "held_out": self.held_out}
        for number, network in enumerate(self.networks):
            tensors |= {f"{number}.{name}": values for name, values in asdict(network).items()}
        described = {"recipe": asdict(self.recipe), "calibration": asdict(self.calibration)}
        described |= {"settings": self.settings, "figures": self.figures}
        header = {"format": FORMAT_VERSION, "version": VERSION, "networks": len(self.networks), **described}
        packed = {name: np.ascontiguousarray(values) for name, values in tensors.items()}
        with written_whole(path) as draft:
            draft.write_bytes(safetensors.numpy.save(packed, {"radmap_ann": json.dumps(header)}))

    def plot(self, axes: Any = None, **style: Any) -> Any:
        """Held-out predictions against the ground readings."""
        from matplotlib import pyplot

        axes = axes or pyplot.subplots(layout="constrained")[1]
        unit = self.calibration.dose_unit
        axes.loglog(*self.held_out[::-1], **({"linestyle": "", "marker": "."} | style))
        axes.axline((1, 1), (2, 2), color="grey")
        axes.set(xlabel=f"on the ground ({unit})", ylabel=f"converted, held out ({unit})")
        return axes


def read_model(source: "Model | FilePath") -> Model:
    if isinstance(source, Model):
        return source
    try:
        with safetensors.safe_open(source, "np") as file:
            header = json.loads((file.metadata() or {})["radmap_ann"])
            if header["format"] > FORMAT_VERSION:
                raise InputError(f"{source} was written by RadMap {header['version']}: upgrade to use it.")
            networks = [
                Cascade(*(file.get_tensor(f"{number}.{part.name}") for part in fields(Cascade)))
                for number in range(header["networks"])
            ]
            return Model(
                Recipe(**header["recipe"]),
                Calibration(**header["calibration"]),
                networks,
                file.get_tensor("bins"),
                file.get_tensor("held_out"),
                tool="train-ann",
                settings=header["settings"],
                figures=header["figures"],
            )
    except (OSError, safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        cause = "is no dose-rate model" if Path(source).exists() else "does not exist"
        raise InputError(f"{source} {cause}: give a file that train-ann wrote.") from error
