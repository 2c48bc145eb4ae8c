"""The most probable ground of one tile, by Gauss-Newton steps, with the prior found along the way."""

from dataclasses import replace

import numpy as np

from radmap_core import feedback
from radmap_core.methods.gp import blobs
from radmap_core.methods.gp.evidence import Evidence
from radmap_core.methods.gp.linear import Beliefs, FieldFilter, Linear
from radmap_core.methods.gp.model import FIXED, Model, State, Unknowns
from radmap_core.methods.gp.observations import Observations
from radmap_core.methods.gp.prior import Prior
from radmap_core.methods.gp.search import new_sources
from radmap_core.methods.gp.whitener import Whitener
from radmap_core.methods.tiles import Tile
from radmap_core.physics.lattice import Array

_ROUNDS, _MOST_SOURCES = 5, 64
_WIDEST_SOURCE = 0.55  # heights
_LONGEST_STEP = 2.0  # in the log ground


class Inversion:
    def __init__(self, tile: Tile) -> None:
        self.tile, self.observations = tile, Observations.of(tile)
        self.rng = np.random.default_rng(tile.context.seed)
        self.model = Model(tile, self.observations)
        self.filtered = FieldFilter(tile.lattice.shape, self.model.footprint.device)
        geometry = self.observations, tile.context.kernel, tile.lattice.cell, self.rng
        self._evidence, self._whitener = Evidence(*geometry), Whitener(*geometry)
        self.state = self.model.state(self.model.nothing())
        self.significance = np.zeros(0)  # of each source, when it was found
        self.weights = np.zeros(len(self.observations))
        self._plumes = np.zeros((0, 2))  # rows and columns where a source proved wide
        # The first state is far off, so the noise is weighed against the readings, as `misfit` scales them.
        seen = (self.observations.value + self.observations.offset) / self._shifted(self.state)
        self._learn(None, np.maximum(seen, 1 / 3) * self.state.rate)
        self._add_sources(self.linear().roughly_solved(self.misfit(self.state)))
        for _ in feedback.steps(range(_ROUNDS), "Inverting"):
            self._descend(3, 0.5)
            self._learn(self.beliefs.prior, self.state.rate)
            self._descend(1, 0.3)
            if self._dissolve_plumes():
                continue
            if not self._add_sources(self.weights):
                break
        self._descend(10, 0.15)

    def misfit(self, state: State) -> Array:
        """How far each reading lies above its expected value, as a share of the ground's rate."""
        return self._log_misfit(state) * self._shifted(state) / state.rate

    def linear(self) -> Linear:
        return Linear(self.model, self.beliefs, self.state, self._noise(self.state))

    def _shifted(self, state: State) -> Array:
        return state.rate + self.observations.offset

    def _log_misfit(self, state: State) -> Array:
        shifted, seen = self._shifted(state), self.observations
        # The mean of a logarithm lies below the logarithm of the mean.
        return np.log((seen.value + seen.offset) / shifted) + np.minimum(
            seen.variance / (2 * shifted**2), 0.05
        )

    def _noise(self, state: State) -> Array:
        return self.beliefs.prior.noise(self.observations.variance / state.rate**2)

    def _learn(self, start: Prior | None, rate: Array) -> None:
        """Choose the prior from what the readings would be if the ground's contrasts were small."""
        state, counting = self.state, self.observations.variance / rate**2
        # A source dims the field's share of a reading, and the noise weighs that much more.
        share = np.clip(state.gain * self.model.forward(state.diffuse) / state.rate, 0.02, 1)
        blurred = self.model.forward(state.unknowns.field) / self.model.open_rate
        logs = blurred + state.unknowns.drift + self.misfit(state) / share
        prior = self._evidence.best(logs, counting / share**2, start)
        self.log_readings = logs
        self.beliefs = Beliefs(
            prior, self.observations, self.filtered, self._whitener.matrix(prior, counting)
        )
        self._pull: Unknowns | None = None  # the inverse prior covariance times the unknowns

    def _add_sources(self, weights: Array) -> bool:
        room = _MOST_SOURCES - len(self.significance)
        sources, significance = (
            each[:room] for each in new_sources(self.linear(), weights, self._plumes, self.rng)
        )
        if len(sources):
            self.model.source_centres = np.concatenate([self.model.source_centres, sources])
            self.significance = np.concatenate([self.significance, significance])
            unknowns = self.state.unknowns
            self.state = self.model.state(
                replace(unknowns, coefficients=np.pad(unknowns.coefficients, (0, sources.size)))
            )
            self._pull, self.weights = None, np.zeros_like(weights)
        return len(sources) > 0

    def _dissolve_plumes(self) -> bool:
        """Hand to the field the sources that have grown wide, whose fixed shape would claim too much."""
        model, unknowns = self.model, self.state.unknowns
        sources = model.sources(unknowns.coefficients)
        wide = blobs.width(sources) > _WIDEST_SOURCE * max(model.height_in_cells, 2)
        if not wide.any():
            return False
        added = np.log1p(blobs.draw(sources[wide], model.shape, as_seen=False) / self.state.diffuse)
        coefficients = np.delete(unknowns.coefficients, FIXED + np.flatnonzero(wide.repeat(4)))
        self._plumes = np.concatenate([self._plumes, sources[wide, 1:3]])
        model.source_centres, self.significance = model.source_centres[~wide], self.significance[~wide]
        self.state = model.state(
            Unknowns(unknowns.field + added.astype(np.float32), unknowns.drift, coefficients)
        )
        self._learn(self.beliefs.prior, self.state.rate)
        return True

    def _descend(self, steps: int, tolerance: float) -> None:
        for _ in range(steps):
            linear, before = self.linear(), self.state
            misfit = self.misfit(before)
            # While the readings are far off, so is the linear model, and a rough solution serves as well.
            rough = max(tolerance, 0.05 * float(np.sqrt(np.mean(misfit**2 / linear.noise))) - 0.1)
            self.weights = linear.solve(misfit + linear.change(before.unknowns), rough, self.weights)
            pull = linear.pull(self.weights)
            if not self._move(linear.spread(pull), pull, linear.noise):
                break
            if np.linalg.norm(self.state.ground - before.ground) < 0.01 * np.linalg.norm(before.ground):
                break

    def _move(self, target: Unknowns, pull: Unknowns, noise: Array) -> bool:
        """Go towards `target` as far as lowers the cost. False when nothing does."""
        before = self.state
        weight = (self._shifted(before) / before.rate) ** 2 / noise

        def cost(state: State, pull: Unknowns) -> float:
            return float(self._log_misfit(state) ** 2 @ weight) + state.unknowns.dot(pull)

        # After a change of prior the present cost is unknown, so only a plain failure shortens the step.
        own_pull = self._pull or pull
        bar = (
            cost(before, own_pull)
            if self._pull
            else 2 * float(self._log_misfit(before) ** 2 @ weight) + abs(target.dot(pull))
        )
        source_step = np.abs(target.coefficients - before.unknowns.coefficients)[FIXED:].max(initial=0)
        share = min(
            1.0,
            _LONGEST_STEP
            / max(float(np.abs(target.field - before.unknowns.field).max()), 1.5 * source_step, 1e-9),
        )
        for _ in range(5):
            state, moved = (
                self.model.state(before.unknowns.towards(target, share)),
                own_pull.towards(pull, share),
            )
            if cost(state, moved) < bar:
                self.state, self._pull = state, moved if self._pull or share == 1 else None
                return True
            share /= 2
        return False
