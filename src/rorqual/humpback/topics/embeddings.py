"""Frames from a neural network: Whisper's encoder, or any ONNX model that takes a waveform."""

import functools
import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, field_validator

from rorqual.dsp.audio import Audio
from rorqual.errors import RorqualError, UsageError, require
from rorqual.settings import Settings

_WHISPER_RATE, _WHISPER_WINDOW_S, _WHISPER_STEP_S = 16000, 30, 0.02
_WINDOW_S = 1.0  # for an ONNX model that takes any length


class EmbeddingSettings(Settings):
    embedding: str = Field(
        default="spectra", description="What a frame is: spectra, whisper, or the path of an ONNX audio model."
    )
    whisper_model: str = Field(default="openai/whisper-tiny", description="Hugging Face name or folder of Whisper.")
    onnx_rate: int = Field(default=16000, ge=1000, le=96000, description="Sample rate that the ONNX model expects.")
    onnx_window_s: float | None = Field(
        default=None, ge=0.01, le=60, description="Audio in one call. The ONNX model's own length, or else 1 s."
    )
    onnx_step_s: float = Field(default=0.25, ge=0.01, le=60, description="Time from one ONNX window to the next.")
    onnx_output: str | None = Field(default=None, description="ONNX output that holds the embedding. Else the first.")

    @field_validator("embedding", mode="before")
    @classmethod
    def _find_model(cls, value: str | Path) -> str:
        if value in ("spectra", "whisper"):
            return str(value)
        if not Path(value).is_file():
            raise ValueError("must be spectra, whisper, or the path of an ONNX file")
        return str(Path(value).resolve())


def embedding_rate(settings: EmbeddingSettings) -> float:
    return _WHISPER_RATE if settings.embedding == "whisper" else settings.onnx_rate


def embedding_step_s(settings: EmbeddingSettings) -> float:
    return _WHISPER_STEP_S if settings.embedding == "whisper" else settings.onnx_step_s


def model_hash(settings: EmbeddingSettings) -> str | None:
    """A digest of the ONNX file, so that a changed model is run again."""
    if settings.embedding in ("spectra", "whisper"):
        return None
    with open(settings.embedding, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def embed(audio: Audio, settings: EmbeddingSettings) -> tuple[np.ndarray, np.ndarray]:
    """The time and the vector of each frame. `audio` is at `embedding_rate`."""
    # Hydrophones record far below the level of the sound that these networks learn from.
    samples = audio.samples - audio.samples.mean()
    samples *= 0.05 / (samples.std() + 1e-12)
    if settings.embedding == "whisper":
        return _whisper(samples, settings.whisper_model)
    return _onnx(samples, settings)


def _whisper(samples: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    torch, (extractor, encoder) = require("torch", "whisper"), _load_whisper(name)
    window, vectors = _WHISPER_WINDOW_S * _WHISPER_RATE, []
    for first in range(0, len(samples), window):
        spectra = extractor(samples[first : first + window], sampling_rate=_WHISPER_RATE, return_tensors="pt")
        with torch.inference_mode():
            vectors.append(encoder(spectra.input_features).last_hidden_state[0].numpy())
    frames = int(len(samples) / _WHISPER_RATE / _WHISPER_STEP_S)  # the rest of the last window is padding
    return np.arange(frames) * _WHISPER_STEP_S, np.concatenate(vectors)[:frames]


@functools.cache
def _load_whisper(name: str) -> tuple[Any, Any]:
    transformers = require("transformers", "whisper")
    transformers.logging.disable_progress_bar()
    try:
        model = transformers.WhisperModel.from_pretrained(name, use_safetensors=True)
        return transformers.WhisperFeatureExtractor.from_pretrained(name), model.encoder.float().eval()
    except (OSError, ValueError) as error:
        raise RorqualError(f"{name}: cannot load this Whisper model: {_first_line(error)}") from error


def _onnx(samples: np.ndarray, settings: EmbeddingSettings) -> tuple[np.ndarray, np.ndarray]:
    """One vector for a window centred on each step: the output, averaged over every axis but its last."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    rate, step_s = settings.onnx_rate, settings.onnx_step_s
    try:
        session = onnxruntime.InferenceSession(settings.embedding, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise RorqualError(f"{settings.embedding}: not a usable ONNX model: {_first_line(error)}") from error
    source, output = session.get_inputs()[0], settings.onnx_output or session.get_outputs()[0].name
    shape = _waveform_shape(source.shape, settings)
    window = max(shape)
    padded = np.pad(samples, (window // 2, window), "reflect")
    times_s = (np.arange(max(1, int(len(samples) / rate / step_s))) + 0.5) * step_s
    times_s, vectors = times_s.clip(max=(len(samples) - 1) / rate), []
    for first in np.rint(times_s * rate).astype(int):
        try:
            (result,) = session.run([output], {source.name: padded[first : first + window].reshape(shape)})
        except Exception as error:
            raise RorqualError(f"{settings.embedding}: cannot run on a waveform: {_first_line(error)}") from error
        vectors.append(result.reshape(-1, np.atleast_1d(result).shape[-1]).mean(axis=0, dtype=np.float32))
    if len(vectors[0]) < 3 or not np.isfinite(vectors).all():
        names = ", ".join(item.name for item in session.get_outputs())
        raise UsageError(
            f"{settings.embedding}: output {output} is not an embedding of three or more finite numbers;"
            f" choose onnx_output from {names}"
        )
    return times_s, np.array(vectors)


def _waveform_shape(declared: list[int | str | None], settings: EmbeddingSettings) -> list[int]:
    """The input's shape for one window: samples lie on its one long axis, or else on its last free one."""
    long = [axis for axis, size in enumerate(declared) if isinstance(size, int) and size > 1]
    free = [axis for axis, size in enumerate(declared) if not isinstance(size, int)]
    if len(long) > 1 or not long + free:
        raise UsageError(f"{settings.embedding}: its input has shape {declared}, and must be one channel of samples")
    shape = [size if isinstance(size, int) else 1 for size in declared]
    if settings.onnx_window_s or not long:
        shape[(long or free)[-1]] = round((settings.onnx_window_s or _WINDOW_S) * settings.onnx_rate)
    return shape


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
