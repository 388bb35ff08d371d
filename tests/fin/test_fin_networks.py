import copy
import itertools

import numpy as np
import pytest
from scipy import signal

torch = pytest.importorskip("torch")

from rorqual.dsp.audio import Audio  # noqa: E402
from rorqual.errors import RorqualError  # noqa: E402
from rorqual.fin.features import FEATURES  # noqa: E402
from rorqual.fin.labels import LabelledAudio  # noqa: E402
from rorqual.fin.model import SHIPPED, load_model  # noqa: E402
from rorqual.fin.networks.paper import PaperNetwork  # noqa: E402
from rorqual.fin.networks.rhythm import RhythmNetwork  # noqa: E402
from rorqual.fin.simulation import simulate  # noqa: E402
from rorqual.fin.simulation.scenes import random_scene  # noqa: E402
from rorqual.fin.training import paper_recipe, rhythm_recipe, shipped  # noqa: E402
from rorqual.fin.training.export import load_network  # noqa: E402
from rorqual.fin.training.loop import train  # noqa: E402


def labelled(seed, duration_s=400, snr_db=25):
    simulation = simulate("mediterranean", duration_s, snr_db, seed=seed)
    return LabelledAudio(simulation.audio, simulation.truth["time_s"].to_numpy())


def test_the_papers_network_has_its_size_and_its_spectrogram():
    network, window = PaperNetwork(), np.random.default_rng(0).standard_normal(1000).astype(np.float32)
    assert sum(weights.numel() for weights in network.parameters()) == 35_970
    stft = signal.stft(window, window=np.hanning(256), noverlap=224, boundary=None, padded=False)[2] * 127.5
    magnitudes = network.spectrogram(torch.tensor(window[None]), padding=0)[0].sqrt().numpy()
    assert magnitudes.shape == (129, 24)
    assert magnitudes == pytest.approx(np.abs(stft), abs=1e-3)


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_model_loads_back_into_pytorch(name):
    network, audio = load_network(name), simulate("atlantic", 217.3).audio
    with torch.no_grad():
        logits = network(torch.tensor(FEATURES[network.features](audio)[None]))[0].numpy()
    assert logits == pytest.approx(load_model(name).logits(audio)[1], abs=2e-3)


def test_the_papers_recipe_learns():
    torch.manual_seed(0)
    recipe = paper_recipe.PaperRecipe(PaperNetwork(32), paper_recipe.cut_windows([labelled(0, 1200)]), 0, epochs=3)
    list(train(recipe, 0))
    held_out = paper_recipe.cut_windows([labelled(1)])
    threshold = paper_recipe.balanced_threshold(recipe.network, held_out)
    assert np.mean(paper_recipe.window_scores(recipe.network, held_out.positive) >= threshold) > 0.9
    assert np.mean(paper_recipe.window_scores(recipe.network, held_out.negative) < threshold) > 0.9
    assert recipe.learning_rate(recipe.steps - 1) == pytest.approx(1e-3 * 0.97**2)


def test_brown_noise_has_the_papers_level():
    noise = paper_recipe.with_brown_noise(np.zeros((3, 1000)), -3, np.random.default_rng(0))
    assert noise.std(axis=1) == pytest.approx(1.41, abs=0.01)


def test_the_default_recipe_learns():
    torch.manual_seed(0)
    recipe = rhythm_recipe.RhythmRecipe(RhythmNetwork(16), [rhythm_recipe.prepare(labelled(0))], 80, batch=1)
    list(train(recipe, 0))
    held_out = rhythm_recipe.prepare(labelled(1))
    with torch.no_grad():
        logits = recipe.network(torch.tensor(held_out.waveform[None]).float())[0].numpy()
    empty = logits[held_out.labels == rhythm_recipe.NO_PULSE]
    assert np.median(logits[held_out.labels == rhythm_recipe.PULSE]) > np.quantile(empty, 0.99)


def test_resumed_training_equals_an_unbroken_run():
    examples, start = [rhythm_recipe.prepare(labelled(0))], RhythmNetwork(8)
    unbroken, stopped, resumed = (rhythm_recipe.RhythmRecipe(copy.deepcopy(start), examples, 4) for _ in range(3))
    losses = list(train(unbroken, 5))
    first = list(itertools.islice(train(stopped, 5), 2))
    resumed.network.load_state_dict(stopped.network.state_dict())
    resumed.optimizer.load_state_dict(stopped.optimizer.state_dict())
    assert first + list(train(resumed, 5, first_step=2)) == losses


def test_unlabelled_time_is_not_taken_as_negative():
    audio = labelled(0).audio
    partly = LabelledAudio(audio, np.array([50.0]), complete_s=np.array([[100.0, 120.0]]), unsure_s=np.array([110.0]))
    labels = rhythm_recipe.prepare(partly).labels
    empty_s = np.flatnonzero(labels == rhythm_recipe.NO_PULSE) / 4
    assert np.flatnonzero(labels == rhythm_recipe.PULSE).tolist() == [200]
    assert (empty_s.min(), empty_s.max()) == (100, 120)
    assert np.abs(empty_s - 110).min() > 1
    windows = paper_recipe.cut_windows([partly])
    assert (len(windows.positive), len(windows.negative)) == (1, 2)


def test_training_without_labels_is_refused():
    nothing = LabelledAudio(Audio(np.ones(2000, np.float32), 200, 200), np.empty(0), complete_s=np.empty((0, 2)))
    with pytest.raises(RorqualError, match="no labelled audio"):
        rhythm_recipe.RhythmRecipe(RhythmNetwork(8), [rhythm_recipe.prepare(nothing)], 1)


def test_scene_labels_lie_on_sound():
    examples = [rhythm_recipe.prepare(random_scene(rng)) for rng in np.random.default_rng(0).spawn(40)]
    bank = RhythmNetwork().bank
    powers = [bank(torch.tensor(e.waveform[None]).float(), padding=87)[0, :40, ::2].amax(0).numpy() for e in examples]
    power, labels = np.concatenate(powers), np.concatenate([example.labels for example in examples])
    assert np.median(power[labels == rhythm_recipe.PULSE]) > 8 * np.median(power[labels == rhythm_recipe.NO_PULSE])


def test_the_rebuild_command_is_seeded(tmp_path):
    for folder in "ab":
        shipped.main(["--only", "default", "--effort", "0.0003", "--out", str(tmp_path / folder)])
    shipped.main(["--only", "paper", "--only", "template", "--effort", "0.01", "--out", str(tmp_path / "a")])
    assert (tmp_path / "a" / "default.onnx").read_bytes() == (tmp_path / "b" / "default.onnx").read_bytes()
    networks = [load_model(str(tmp_path / "a" / f"{name}.onnx")).info.network for name in SHIPPED]
    assert networks == ["rhythm", "paper", "template"]
