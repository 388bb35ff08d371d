"""Fin whale song: 20 Hz pulses, their measurement, songs and statistics."""

RATE = 200
"""Samples a second at which all fin whale audio is analysed."""

MARGIN_S = 120
"""Context on either side of a piece. No pulse's detection or own measurement depends on sound further away."""

MIN_RATE = 49.5
"""The lowest rate that holds the song: a nominal 50 Hz that runs a little slow."""
