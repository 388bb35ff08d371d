"""A trained detector: an ONNX file with its settings in the metadata."""

import functools
import hashlib
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field, JsonValue

from rorqual.dsp.audio import Audio
from rorqual.errors import UsageError
from rorqual.fin import RATE
from rorqual.fin.features import FEATURES, grid_lead

SHIPPED = ("default", "paper", "template")
SHIPPED_FOLDER = Path(__file__).with_name("models")
METADATA_KEY = "rorqual"


class ModelInfo(BaseModel, frozen=True, defer_build=True):
    """What a model file says about itself."""

    format: Literal[1] = 1
    network: str
    arguments: dict[str, int]
    """What the network's class was built with."""
    features: Literal["whitened", "standardized"]
    hop: int = Field(gt=0)
    """Samples between scores. The first score belongs to the first sample."""
    threshold: float = Field(gt=0, lt=1)
    training: dict[str, JsonValue]
    """How it was trained, for the record."""


class Model:
    """Scores audio with ONNX Runtime, on one thread."""

    def __init__(self, content: bytes) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        self.info = ModelInfo.model_validate_json(self._session.get_modelmeta().custom_metadata_map[METADATA_KEY])
        self.sha256 = hashlib.sha256(content).hexdigest()

    def logits(self, audio: Audio) -> tuple[np.ndarray, np.ndarray]:
        """Evenly spaced times, in seconds from the first sample, and the log odds of a pulse at each."""
        if audio.rate != RATE:
            raise ValueError(f"fin whale models take audio at {RATE} Hz, not {audio.rate:g} Hz")
        lead = grid_lead(audio)
        waveform = np.pad(FEATURES[self.info.features](audio), (lead, 0))
        logits = self._session.run(None, {"waveform": waveform[None]})[0][0]
        times_s = (np.arange(len(logits)) * self.info.hop - lead) / RATE
        return times_s[times_s >= 0], logits[times_s >= 0]


def model_path(name: str) -> Path:
    """The file of a shipped model, or else `name` as a path."""
    return SHIPPED_FOLDER / f"{name}.onnx" if name in SHIPPED else Path(name)


def load_model(name: str) -> Model:
    """A shipped model by its name, or a model file by its path."""
    path = model_path(name)
    if not path.is_file():
        raise UsageError(f"{name}: no such model: give the path of an ONNX file, or one of {', '.join(SHIPPED)}")
    return _load(path.resolve(), path.stat().st_mtime_ns)


@functools.lru_cache(maxsize=4)
def _load(path: Path, _version: int) -> Model:
    try:
        return Model(path.read_bytes())
    except Exception as error:  # ONNX Runtime's errors have no narrower common base
        raise UsageError(f"{path}: cannot be read as a model made by this version of 'rorqual fin train'") from error
