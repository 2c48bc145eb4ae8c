import numpy as np
import pytest
import torch
from flown import drawn, flown, rms
from safetensors import safe_open
from tiny_surveys import UTM, flight

import radmap_core as radmap
from radmap_core import feedback
from radmap_core.methods import gp, unet
from radmap_core.methods.unet.model import SHIPPED, read_ensemble
from radmap_core.methods.unet.paper import PaperRecipe, inverse_distance
from radmap_core.methods.unet.refining import RefiningRecipe
from radmap_core.physics.device import pick_device

TINY = {"recipe": "paper", "samples": 6, "epochs": 3, "device": "cpu"}


def weights(ensemble, seed=42):
    return torch.cat([values.detach().flatten() for values in ensemble.networks[seed].parameters()])


@pytest.fixture(scope="module")
def tiny():
    return radmap.train_unet(**TINY)


@pytest.mark.parametrize(("ablation", "count"), [("none", 117_969), ("attention", 119_423)])
def test_the_papers_networks_have_their_published_size(ablation, count):
    assert sum(values.numel() for values in PaperRecipe(ablation=ablation).network().parameters()) == count


@pytest.mark.parametrize("peakiness", [3.5, 5.2, 9])
def test_the_corpus_has_the_peakiness_asked_for(peakiness):
    grounds = [PaperRecipe(peakiness=peakiness).sample(number)[5] for number in range(30)]
    assert np.median([ground.max() / ground.mean() for ground in grounds]) == pytest.approx(
        peakiness, rel=0.25
    )


def test_the_idw_channel_equals_the_direct_sum():
    rng = np.random.default_rng(0)
    measured = rng.random((7, 9)) < 0.3
    sparse = rng.random((7, 9)) * measured
    row, column = np.argwhere(~measured)[5]
    weight = 1 / ((np.argwhere(measured) - (row, column)) ** 2).sum(1)
    expected = weight @ sparse[measured] / weight.sum()
    assert inverse_distance(sparse, measured)[row, column] == pytest.approx(expected)


@pytest.mark.parametrize("ablation", ["no-forward-loss", "no-water", "no-idw", "plain", "linear-head"])
def test_each_ablation_changes_the_loss(ablation):
    def loss(recipe):
        torch.manual_seed(0)
        return recipe.loss(torch.device("cpu"))(recipe.network(), recipe.sample(0)[None], None).item()

    assert loss(PaperRecipe(ablation=ablation)) != pytest.approx(loss(PaperRecipe()), rel=1e-3)


def test_training_lowers_the_held_out_loss(tiny):
    assert tiny.losses[42][-1] < tiny.losses[42][0]


def test_an_interrupted_training_resumes_to_the_same_weights(tiny, tmp_path):
    class Interrupting(feedback.Quiet):
        def note(self, message):
            if "epoch 2 of" in message:
                raise KeyboardInterrupt

    class Noting(feedback.Quiet):
        def note(self, message):
            notes.append(message)

    notes, path = [], tmp_path / "model.safetensors"
    with feedback.listening(Interrupting()), pytest.raises(KeyboardInterrupt):
        radmap.train_unet(**TINY, output=path)
    assert not path.exists()
    with feedback.listening(Noting()):
        radmap.train_unet(**TINY, output=path)
    assert "resumes after epoch 2" in notes[0]
    assert torch.allclose(weights(read_ensemble(path)), weights(tiny), atol=1e-6)
    assert list(tmp_path.iterdir()) == [path]


def test_an_ensemble_is_the_mean_of_its_networks():
    pair = radmap.train_unet(**TINY | {"epochs": 1}, seeds="1,2")
    maps = [
        radmap.unet(flight(), crs=UTM, model=type(pair)(pair.recipe, networks, {})).estimate
        for networks in (pair.networks, *({seed: network} for seed, network in pair.networks.items()))
    ]
    assert maps[0] == pytest.approx((maps[1] + maps[2]) / 2, rel=0.01, nan_ok=True)


def test_the_papers_network_refuses_a_height_that_it_does_not_know(tiny):
    with pytest.raises(radmap.InputError, match="only flights near 30 m"):
        radmap.unet(flight().assign(height=150), crs=UTM, model=tiny)


def test_a_file_that_is_no_model_is_named(tmp_path):
    (tmp_path / "notes.safetensors").write_text("no tensors here")
    with pytest.raises(radmap.InputError, match="is no U-Net model"):
        radmap.unet(flight(), crs=UTM, model=tmp_path / "notes.safetensors")


def test_the_refining_recipe_starts_from_the_inversion():
    barely = radmap.train_unet(samples=1, epochs=1, device="cpu")
    scene, readings, context = flown("fallout", 32)
    refined, plain = (
        drawn(fit, scene.lattice) for fit in (unet.fit(readings, context, barely), gp.fit(readings, context))
    )
    assert 0 < rms((refined.value - plain.value) / plain.sigma) < 0.3


def test_the_shipped_weights_are_small_and_made_by_the_default_recipe():
    shipped = read_ensemble(SHIPPED)
    assert SHIPPED.stat().st_size < 10e6
    assert (shipped.recipe, list(shipped.networks)) == (RefiningRecipe(), [42])
    with safe_open(SHIPPED, "pt") as file:
        assert "refining" in str(file.metadata())


def test_the_shipped_network_improves_on_the_inversion():
    def error(method, scene, readings, context):
        return rms(drawn(method.fit(readings, context), scene.lattice).value - scene.truth)

    surveys = [flown("parcels", seed=seed) for seed in range(3)]
    assert np.mean([error(unet, *survey) / error(gp, *survey) for survey in surveys]) < 0.95


@pytest.mark.skipif(pick_device().type == "cpu", reason="no GPU on this machine")
def test_training_on_a_gpu_follows_the_cpu(tiny):
    assert radmap.train_unet(**TINY | {"device": None}).losses[42] == pytest.approx(tiny.losses[42], rel=0.1)
