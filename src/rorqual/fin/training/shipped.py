"""Rebuild the shipped models from simulation alone: `python -m rorqual.fin.training.shipped`."""

import argparse
import logging
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch

from rorqual.fin.labels import LabelledAudio
from rorqual.fin.model import SHIPPED_FOLDER
from rorqual.fin.networks.paper import PaperNetwork
from rorqual.fin.networks.rhythm import RhythmNetwork
from rorqual.fin.networks.template import TemplateMatcher
from rorqual.fin.simulation.scenes import random_scene
from rorqual.fin.training.export import to_onnx
from rorqual.fin.training.loop import Recipe, train
from rorqual.fin.training.paper_recipe import EPOCHS, PaperRecipe, Windows, balanced_threshold, cut_windows
from rorqual.fin.training.rhythm_recipe import RhythmRecipe, prepare

logger = logging.getLogger(__name__)

SCENES = 24_000
STEPS = 28_000
THRESHOLD = 0.85
"""Chosen on the development recordings."""
PAPER_SCENES = 1_500
PAPER_ANNOTATIONS = (790, 4_786)
"""As many positive and negative windows as the paper had."""


def default_model(seed: int, effort: float) -> bytes:
    """The default network. `effort` scales the amount of audio and of training."""
    scenes, steps = round(SCENES * effort), round(STEPS * effort)
    network = RhythmNetwork()
    _run(RhythmRecipe(network, [prepare(scene) for scene in _scenes(seed, scenes)], steps), seed)
    return to_onnx(network, THRESHOLD, {"data": "simulation", "seed": seed, "scenes": scenes, "steps": steps})


def paper_model(seed: int, effort: float) -> bytes:
    """The paper's network, by the paper's recipe."""
    windows, held_out = _annotations(seed, effort)
    network, epochs = PaperNetwork(), max(1, round(EPOCHS * effort))
    _run(PaperRecipe(network, windows, seed, epochs), seed)
    threshold = balanced_threshold(network, held_out)
    return to_onnx(network, threshold, {"data": "simulation", "seed": seed, "epochs": epochs})


def template_model(seed: int, effort: float) -> bytes:
    """The paper's baseline, averaged from the pulses that its network learns from."""
    windows, held_out = _annotations(seed, effort)
    matcher = TemplateMatcher()
    matcher.fit(torch.from_numpy(windows.positive))
    return to_onnx(matcher, balanced_threshold(matcher, held_out), {"data": "simulation", "seed": seed})


BUILDERS: dict[str, Callable[[int, float], bytes]] = {
    "default": default_model,
    "paper": paper_model,
    "template": template_model,
}


def _scenes(seed: int, count: int) -> Iterator[LabelledAudio]:
    return map(random_scene, np.random.default_rng(seed).spawn(count))


def _annotations(seed: int, effort: float) -> tuple[Windows, Windows]:
    """Windows to learn from, and as many from other scenes to set the threshold."""
    rng, scenes = np.random.default_rng(seed), list(_scenes(seed, round(PAPER_SCENES * effort)))
    positives, negatives = PAPER_ANNOTATIONS
    first, second = (
        Windows(rng.permutation(half.positive)[:positives], rng.permutation(half.negative)[:negatives])
        for half in (cut_windows(scenes[::2]), cut_windows(scenes[1::2]))
    )
    return first, second


def _run(recipe: Recipe, seed: int) -> None:
    losses = []
    for step, loss in enumerate(train(recipe, seed), 1):
        losses.append(loss)
        if step % 1000 == 0:
            logger.info("step %d of %d: loss %.3f", step, recipe.steps, np.mean(losses[-1000:]))


def main(arguments: list[str] | None = None) -> None:
    """Train each model and write it as NAME.onnx."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=BUILDERS, help="build this model and not the others")
    parser.add_argument("--out", type=Path, default=SHIPPED_FOLDER, help="folder to write to (the package's own)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--effort", type=float, default=1.0, help="share of the full training, for a trial")
    options = parser.parse_args(arguments)
    options.out.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)  # sums in a fixed order, so that the seed decides the weights
    for name in options.only or BUILDERS:
        logger.info("building the %s model", name)
        torch.manual_seed(options.seed)
        (options.out / f"{name}.onnx").write_bytes(BUILDERS[name](options.seed, options.effort))


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    main()
