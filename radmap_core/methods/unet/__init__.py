"""The physics-aware U-Net: the shipped one, which refines `gp`, and the published one."""

from radmap_core.files import FilePath
from radmap_core.methods.base import Context, Readings
from radmap_core.methods.gp.doubts import warn_of_doubts
from radmap_core.methods.mosaic import Mosaic
from radmap_core.methods.unet.model import SHIPPED, Ensemble, read_ensemble


def fit(readings: Readings, context: Context, model: Ensemble | FilePath | None = None) -> Mosaic:
    ensemble = read_ensemble(model or SHIPPED)
    ensemble.recipe.check(readings)
    mosaic = Mosaic(ensemble.solve, readings, context)
    mosaic.settings |= {"recipe": ensemble.recipe.name, "seeds": list(ensemble.networks)}
    warn_of_doubts(mosaic)
    return mosaic
