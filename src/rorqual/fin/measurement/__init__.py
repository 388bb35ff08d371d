"""Measures the time, frequency, bandwidth and level of detected pulses."""

from rorqual.fin.measurement.pulses import measure_pulses

__all__ = ["measure_pulses"]
