"""Simulates a recipe's corpus and trains networks on it. With a checkpoint folder, both resume."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from radmap_core import feedback
from radmap_core.methods.unet.model import Ensemble
from radmap_core.methods.unet.recipe import Recipe
from radmap_core.methods.unet.tensor_file import read_tensors, under, write_tensors
from radmap_core.physics.device import one_thread
from radmap_core.version import VERSION

_BATCH, _CHUNK = 16, 25


def _place(folder: Path | None, kind: str, *identity: Any) -> Path | None:
    """A file that only the same work would name, so that other settings never resume from it."""
    digest = hashlib.sha256(repr((VERSION, *identity)).encode()).hexdigest()[:16]
    return folder and folder / f"{kind}-{digest}.safetensors"


def simulate_corpus(recipe: Recipe, folder: Path | None) -> Tensor:
    """The held-out cases, and then those for training."""
    count, chunks = recipe.held_out + recipe.samples, []
    for start in feedback.steps(range(0, count, _CHUNK), "Simulating the corpus"):
        numbers = range(start, min(start + _CHUNK, count))
        path = _place(folder, "cases", replace(recipe, samples=0, epochs=0), numbers)  # type: ignore[type-var]
        if path and path.exists():
            chunks.append(read_tensors(path)[0]["cases"])
            continue
        chunks.append(
            torch.stack(
                [recipe.sample(number) for number in feedback.steps(numbers, "Simulating the corpus")]
            )
        )
        if path:
            write_tensors(path, {"cases": chunks[-1]}, {})
    return torch.cat(chunks)


def _has_half_precision(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


class _Run:
    """The training of one network."""

    def __init__(self, recipe: Recipe, seed: int, device: torch.device) -> None:
        self.recipe, self.device, self.loss = recipe, device, recipe.loss(device)
        with torch.random.fork_rng([]):
            torch.manual_seed(seed)
            self.network = recipe.network().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimiser = torch.optim.Adam(self.network.parameters())
        self.losses: list[float] = []  # held out, after each epoch

    def _batch_loss(self, batch: Tensor, rng: torch.Generator) -> Tensor:
        with torch.autocast(self.device.type, torch.bfloat16, _has_half_precision(self.device)):
            return self.loss(self.network, batch.to(self.device, torch.float32), rng)

    def epoch(self, corpus: Tensor, label: str) -> None:
        recipe, done = self.recipe, len(self.losses)
        rng = torch.Generator().manual_seed(done)  # the seed decides only the first weights
        batches = (recipe.held_out + torch.randperm(recipe.samples, generator=rng)).split(_BATCH)
        for number, rows in enumerate(feedback.steps(batches, label)):
            for group in self.optimiser.param_groups:
                group["lr"] = recipe.learning_rate((done + (number + 0.5) / len(batches)) / recipe.epochs)
            self.optimiser.zero_grad()
            self._batch_loss(corpus[rows], rng).backward()
            nn.utils.clip_grad_norm_(self.network.parameters(), recipe.largest_gradient)
            self.optimiser.step()
        with torch.no_grad():
            rng.manual_seed(0)
            total = sum(
                self._batch_loss(batch, rng) * len(batch) for batch in corpus[: recipe.held_out].split(_BATCH)
            )
        self.losses.append(float(total) / recipe.held_out)

    def save(self, path: Path) -> None:
        tensors = {f"network.{name}": value for name, value in self.network.state_dict().items()}
        for number, state in self.optimiser.state_dict()["state"].items():
            tensors |= {f"adam.{number}.{name}": value for name, value in state.items()}
        write_tensors(path, tensors, {"losses": self.losses})

    def resume(self, path: Path) -> None:
        tensors, header = read_tensors(path)
        self.network.load_state_dict(under("network.", tensors))
        state = {
            number: under(f"adam.{number}.", tensors) for number, _ in enumerate(self.network.parameters())
        }
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state})
        self.losses = header["losses"]


def train_network(
    recipe: Recipe, corpus: Tensor, seed: int, device: torch.device, folder: Path | None
) -> tuple[nn.Module, list[float]]:
    """A network, and its held-out loss after each epoch."""
    run, path = _Run(recipe, seed, device), _place(folder, "network", recipe, seed)
    if path and path.exists():
        run.resume(path)
        feedback.note(f"Seed {seed} resumes after epoch {len(run.losses)} of {recipe.epochs}.")
    for epoch in feedback.steps(range(len(run.losses), recipe.epochs), f"Training seed {seed}"):
        run.epoch(corpus, f"Training seed {seed}")
        if path:
            run.save(path)
        feedback.note(
            f"Seed {seed}, epoch {epoch + 1} of {recipe.epochs}: held-out loss {run.losses[-1]:.4g}."
        )
    return run.network.cpu(), run.losses


def train(recipe: Recipe, seeds: Sequence[int], device: torch.device, folder: Path | None) -> Ensemble:
    ensemble, corpus = Ensemble(recipe, {}, {}), torch.empty(0)
    for seed in feedback.steps([None, *seeds], "Training"):
        if seed is None:
            with one_thread():
                corpus = simulate_corpus(recipe, folder)
        else:
            ensemble.networks[seed], ensemble.losses[seed] = train_network(
                recipe, corpus, seed, device, folder
            )
    return ensemble


def forget(folder: Path) -> None:
    """Remove the checkpoints, and their folder if it holds nothing else."""
    for kind in ("cases", "network"):
        for path in folder.glob(f"{kind}-{'?' * 16}.safetensors"):
            path.unlink()
    with suppress(OSError):
        folder.rmdir()
