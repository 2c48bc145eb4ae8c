"""The U-Net paper's protocol: five random halves of a survey, times five trained networks."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.timing import Run
from radmap_core import feedback

_SEEDS, _SPLITS = (42, 123, 2026, 7, 99), (10, 20, 30, 40, 50)
_MODEL = Path("build/paper.safetensors")  # kept, since it takes long to train


def _ukedo_like() -> tuple[Any, Any, Any]:
    """Plumes and a river on the paper's grid, under lines that run north, 30 m apart and 30 m up."""
    from radmap_core.methods.base import Context, Readings
    from radmap_core.methods.unet.paper import HEIGHT, LATTICE
    from radmap_core.physics.flights import Flight
    from radmap_core.physics.scenes import make_scene

    scene = make_scene(LATTICE, Flight(HEIGHT, 30, 12.4, sway=0), "plumes", level=2500, seed=1)
    track, counts = scene.survey()
    readings = Readings(track.x, track.y, counts, track.height, track.time, track.line, counts)
    return scene, readings, Context(LATTICE, 30, HEIGHT, scene.site)


def _grounds(scene: Any, known: Any, context: Any, ensemble: Any) -> dict[Any, Any]:
    """Each method's map, with the paper's own settings for its two baselines."""
    import torch
    from pykrige.ok import OrdinaryKriging

    from radmap_core.methods import gp, unet
    from radmap_core.methods.unet.paper import channels, inverse_distance, rasterised

    lattice = scene.lattice
    sparse, measured = rasterised(lattice, known.x, known.y, known.value)
    variogram = {"sill": known.value.var(), "range": 225, "nugget": 0}
    kriged = OrdinaryKriging(known.x, known.y, known.value, "exponential", variogram)
    grounds: dict[Any, Any] = {
        "IDW": inverse_distance(sparse, measured),
        "kriging": kriged.execute("points", *(a.ravel() for a in lattice.centres()))[0].reshape(
            lattice.shape
        ),
    }
    inputs, scale = channels(sparse, measured, scene.on_cells(scene.site.whole.water) >= 0.5)
    with torch.no_grad():
        single = [
            scale * ensemble.recipe.ground(network, torch.from_numpy(inputs[None]))[0].numpy()
            for network in ensemble.networks.values()
        ]
    for size in (1, 2, 3, 5):
        for members in combinations(range(len(single)), size):
            grounds[members] = np.mean([single[member] for member in members], axis=0)
    for name, method in (("radmap gp", gp), ("radmap unet, shipped", unet)):
        grounds[name] = method.fit(known, context).map(lattice, np.ones(lattice.shape, bool)).value
    return grounds


def bench_unet_paper(folder: Path) -> Iterator[Run]:
    """RMSE in cps of the paper's U-Net on its protocol. The first run trains its five networks."""
    import torch

    import radmap_core
    from radmap_core.methods.unet.model import read_ensemble
    from radmap_core.physics.footprint import Footprint

    if not _MODEL.exists():
        radmap_core.train_unet(recipe="paper", seeds=_SEEDS, output=_MODEL)
    ensemble, (scene, readings, context) = read_ensemble(_MODEL), _ukedo_like()
    lattice, scores = scene.lattice, defaultdict(list)
    for split in _SPLITS:
        out = np.random.default_rng(split).permutation(len(readings)) % 2 == 0
        held = readings[out]
        footprint = Footprint(lattice, held.x, held.y, held.height, context.reference_height)
        with feedback.listening(feedback.Quiet()):
            grounds = _grounds(scene, readings[~out], context, ensemble)
        for key, ground in grounds.items():
            seen = footprint.forward(torch.tensor(np.asarray(ground), dtype=torch.float32)).numpy()
            errors = (
                seen - held.value,
                lattice.sample(ground, held.x, held.y) - held.value,
                ground - scene.truth,
            )
            name = key if isinstance(key, str) else f"paper's U-Net, {len(key)} network(s)"
            scores[name].append([np.sqrt(np.mean(np.square(error))) for error in errors])
    for name, rows in scores.items():
        frame_a, frame_b, truth = (f"{each.mean():.0f} ± {each.std(ddof=1):.0f}" for each in np.array(rows).T)
        direct = frame_b if name in ("IDW", "kriging") else ""
        yield Run(name, figures={"frame A": frame_a, "frame B": direct, "true ground": truth})
    runs = np.array(scores["paper's U-Net, 1 network(s)"])[:, 0].reshape(len(_SPLITS), -1)
    wins = (int(np.sum(runs < np.array(scores[name])[:, :1])) for name in ("IDW", "kriging"))
    by_seed, by_split = (runs.mean(axis).var() / runs.var() for axis in (0, 1))
    notes = {
        "survey": f"{len(readings)} readings of {readings.value.min():.0f} to {readings.value.max():.0f} cps",
        "wins": "{} over IDW and {} over kriging, of {}".format(*wins, runs.size),
        "variance": f"{by_seed:.0%} by seed, {by_split:.0%} by split",
    }
    yield from (Run(name, figures={"note": note}) for name, note in notes.items())
