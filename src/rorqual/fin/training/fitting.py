"""Fit a detector to people's labels, from nothing or from an earlier model."""

import itertools
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from rorqual.dsp.audio import Columns
from rorqual.errors import RorqualError
from rorqual.fin.labels import LabelledAudio
from rorqual.fin.model import load_model
from rorqual.fin.networks.base import Network
from rorqual.fin.networks.paper import PaperNetwork
from rorqual.fin.networks.rhythm import RhythmNetwork
from rorqual.fin.networks.template import TemplateMatcher
from rorqual.fin.simulation.scenes import random_scene
from rorqual.fin.training.export import load_network, to_onnx
from rorqual.fin.training.loop import Recipe, train
from rorqual.fin.training.paper_recipe import PaperRecipe, Windows, balanced_threshold, cut_windows
from rorqual.fin.training.rhythm_recipe import RhythmRecipe, prepare
from rorqual.fin.training.settings import TrainingSettings

_TUNING_STEPS, _SCRATCH_STEPS = 500, 3000
_TUNING_RATE, _SCRATCH_RATE = 1e-3, 3e-3
_SAVE_EVERY_S = 10

Progress = Callable[[float], None]
"""Takes each further share of the training that is done."""


def fit_model(
    labelled: Sequence[LabelledAudio],
    settings: TrainingSettings,
    record: dict[str, Any],
    checkpoint: Path,
    advance: Progress,
) -> bytes:
    """The content of a new model file. If `checkpoint` exists, training goes on from it."""
    network = load_network(settings.model)
    torch.manual_seed(settings.seed)
    if settings.from_scratch:
        network = type(network)(**network.arguments)
    network.to("cuda" if torch.cuda.is_available() else "cpu")
    if isinstance(network, RhythmNetwork):
        _run(_rhythm_recipe(network, labelled, settings), settings.seed, checkpoint, advance)
        return to_onnx(network, load_model(settings.model).info.threshold, record)
    windows = cut_windows(labelled)
    return _fit_to_windows(network, windows, settings.seed, settings.epochs, record, checkpoint, advance, centred=True)


def fit_fold(task: tuple[Windows, tuple[int, int] | None, int, int]) -> Columns:
    """Train the paper's network of a width and kernel, or with None its template. The model comes as bytes."""
    windows, shape, seed, epochs = task
    torch.manual_seed(seed)
    network = TemplateMatcher() if shape is None else PaperNetwork(*shape)
    network.to("cuda" if torch.cuda.is_available() else "cpu")
    return {"model": np.frombuffer(_fit_to_windows(network, windows, seed, epochs, {}), np.uint8)}


def _fit_to_windows(
    network: Network,
    windows: Windows,
    seed: int,
    epochs: int,
    record: dict[str, Any],
    checkpoint: Path | None = None,
    advance: Progress = lambda share: None,
    centred: bool = False,
) -> bytes:
    if not len(windows.positive) or not len(windows.negative):
        raise RorqualError(
            f"the {network.name} model needs labelled time without pulses as well as pulses:"
            " reject some detections in review, or give --complete or --background"
        )
    if isinstance(network, PaperNetwork):
        _run(PaperRecipe(network, windows, seed, epochs, centred=centred), seed, checkpoint, advance)
    else:
        assert isinstance(network, TemplateMatcher)
        network.cpu().fit(torch.from_numpy(windows.positive))
    return to_onnx(network, balanced_threshold(network, windows), record)


def _rhythm_recipe(network: RhythmNetwork, labelled: Sequence[LabelledAudio], settings: TrainingSettings) -> Recipe:
    steps = settings.steps or (_SCRATCH_STEPS if settings.from_scratch else _TUNING_STEPS)
    scenes = round(2 * steps * settings.simulated)
    simulated = map(random_scene, np.random.default_rng([settings.seed, 1]).spawn(scenes))
    # An hour of searched silence must not drown a hundred single decisions.
    counts = np.sqrt([len(each.pulses_s) + len(each.empty_windows_s()) + 1 for each in labelled])
    weights = [*(counts / counts.sum() * (1 - settings.simulated)), *[settings.simulated / max(1, scenes)] * scenes]
    examples = [prepare(each) for each in itertools.chain(labelled, simulated)]
    rate = _SCRATCH_RATE if settings.from_scratch else _TUNING_RATE
    return RhythmRecipe(network, examples, steps, peak_rate=rate, weights=weights)


def _run(recipe: Recipe, seed: int, checkpoint: Path | None, advance: Progress) -> None:
    done = _restore(recipe, checkpoint) if checkpoint and checkpoint.exists() else 0
    advance(done / recipe.steps)
    saved, threads = time.monotonic(), torch.get_num_threads()
    torch.set_num_threads(1)  # sums in a fixed order, so that the seed decides the weights
    try:
        for step, _ in enumerate(train(recipe, seed, done), done + 1):
            if checkpoint and (time.monotonic() - saved > _SAVE_EVERY_S or step == recipe.steps):
                _save(recipe, step, checkpoint)
                saved = time.monotonic()
            advance(1 / recipe.steps)
    finally:
        torch.set_num_threads(threads)


def _save(recipe: Recipe, step: int, path: Path) -> None:
    tensors = {f"network/{name}": value for name, value in recipe.network.state_dict().items()}
    for number, state in recipe.optimizer.state_dict()["state"].items():
        tensors |= {f"{number}/{name}": value for name, value in state.items()}
    with path.with_suffix(".part").open("wb") as file:
        np.savez(file, step=step, **{name: value.cpu().numpy() for name, value in tensors.items()})
    os.replace(file.name, path)


def _restore(recipe: Recipe, path: Path) -> int:
    states: dict[str, dict[str, torch.Tensor]] = {}
    with np.load(path) as stored:
        step = int(stored["step"])
        for key in stored.keys() - {"step"}:
            owner, name = key.split("/")
            states.setdefault(owner, {})[name] = torch.from_numpy(stored[key])
    recipe.network.load_state_dict(states.pop("network"))
    moments = {int(number): state for number, state in states.items()}
    recipe.optimizer.load_state_dict(recipe.optimizer.state_dict() | {"state": moments})
    return step
