"""RadMap: gamma surveys to ground-contamination maps. Heavy packages load when a tool first needs them."""

from radmap_core.errors import InputError, OptionError, OutputError, RadMapError
from radmap_core.tools.ann import ann, train_ann
from radmap_core.tools.conversion import deposition, dose_rate, fsm
from radmap_core.tools.findings import compare, hotspots
from radmap_core.tools.interpolation import idw, kriging
from radmap_core.tools.inversion import gp, reconstruct
from radmap_core.tools.mlem import mlem
from radmap_core.tools.predict import predict
from radmap_core.tools.preparation import altitude, prepare, rasterize, water_mask
from radmap_core.tools.report import demo, report
from radmap_core.tools.simulate import simulate
from radmap_core.tools.sources import source_gp
from radmap_core.tools.unet import train_unet, unet
from radmap_core.tools.validate import validate
from radmap_core.tools.zoning import plan, zones
from radmap_core.version import VERSION as __version__

__all__ = [
    "InputError",
    "OptionError",
    "OutputError",
    "RadMapError",
    "__version__",
    "altitude",
    "ann",
    "compare",
    "demo",
    "deposition",
    "dose_rate",
    "fsm",
    "gp",
    "hotspots",
    "idw",
    "kriging",
    "mlem",
    "plan",
    "predict",
    "prepare",
    "rasterize",
    "reconstruct",
    "report",
    "simulate",
    "source_gp",
    "train_ann",
    "train_unet",
    "unet",
    "validate",
    "water_mask",
    "zones",
]
