"""Seeded simulation of fin whale song in ocean noise, with truth tables."""

from rorqual.fin.simulation.populations import POPULATIONS
from rorqual.fin.simulation.recording import Simulation, simulate

__all__ = ["POPULATIONS", "Simulation", "simulate"]
