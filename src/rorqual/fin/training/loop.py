"""The training loop, the same for every network and every source of labels."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
import torch

from rorqual.fin.networks.base import Network


class Recipe(Protocol):
    """A network, the examples that it learns from, and how."""

    steps: int
    optimizer: torch.optim.Optimizer

    @property
    def network(self) -> Network: ...

    def learning_rate(self, step: int) -> float: ...

    def loss(self, step: int, rng: np.random.Generator) -> torch.Tensor:
        """The loss on this step's batch, on the device that the network is on."""
        ...


def train(recipe: Recipe, seed: int, first_step: int = 0) -> Iterator[float]:
    """Train in place, yielding the loss after each step.

    A step's random choices follow from the seed and its number alone. So to resume, restore the network's and the
    optimizer's state and give `first_step`.
    """
    for step in range(first_step, recipe.steps):
        rng = np.random.default_rng([seed, step])
        torch.default_generator.manual_seed(int(rng.integers(2**63)))
        if torch.cuda.is_initialized():
            torch.cuda.manual_seed_all(int(rng.spawn(1)[0].integers(2**63)))
        for group in recipe.optimizer.param_groups:
            group["lr"] = recipe.learning_rate(step)
        recipe.network.train()
        recipe.optimizer.zero_grad()
        loss = recipe.loss(step, rng)
        loss.backward()
        recipe.optimizer.step()
        yield loss.item()
    recipe.network.eval()


def beside(network: Network, values: np.ndarray) -> torch.Tensor:
    """An array as a float tensor on the network's device."""
    return torch.from_numpy(values).to(next(network.buffers()).device, torch.float32)
