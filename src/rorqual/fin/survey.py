"""All that is taken from fin whale audio in its one pass. Workers import only this, so it stays light."""

from rorqual.dsp.audio import Audio, Tables
from rorqual.fin.detection import DetectionSettings, detect_pulses
from rorqual.fin.measurement import measure_pulses
from rorqual.fin.noise import noise_levels


def survey(settings: DetectionSettings, audio: Audio) -> Tables:
    """The measured `pulses` and the `noise` levels."""
    found = detect_pulses(audio, settings)
    return {"pulses": found | measure_pulses(audio, found["time_s"], settings.profile), "noise": noise_levels(audio)}
