import numpy as np
import pytest

from rorqual.dsp.audio import Audio
from rorqual.dsp.resample import resample
from rorqual.errors import RorqualError
from rorqual.humpback.topics.features import FeatureSettings, describe
from rorqual.humpback.topics.vocabulary import VocabularySettings, learn_vocabulary, sample_frames


def tone_in_noise(duration_s, begin_s, end_s):
    times_s = np.arange(round(duration_s * 16000)) / 16000
    tone = np.sin(2 * np.pi * 440 * times_s) * (times_s >= begin_s) * (times_s < end_s)
    return Audio((0.1 * tone + np.random.default_rng(0).normal(0, 0.003, len(tone))).astype(np.float32), 16000, 16000)


def unusual_span(frames):
    """The first and last time at which the features are far from their usual values."""
    features = frames["features"].astype(float)
    distance = np.linalg.norm(features - np.median(features, axis=0), axis=1)
    return frames["time_s"][distance > (np.median(distance) + distance.max()) / 2][[0, -1]]


def level_model(path, shape):
    """An ONNX model whose embedding is its input's level, taken four ways."""
    onnx = pytest.importorskip("onnx")
    model = onnx.parser.parse_model(f"""
        <ir_version: 9, opset_import: ["" : 17]>
        level (float[{shape}] sound) => (float[4] levels, float[1] peak) <int64[1] flat = {{-1}}> {{
            samples = Reshape(sound, flat)
            total = ReduceL1(samples)
            length = ReduceL2(samples)
            energy = ReduceSumSquare(samples)
            peak = ReduceMax(samples)
            levels = Concat<axis = 0>(total, length, energy, peak)
        }}""")
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("length", [1, 511, 512, 5000])
@pytest.mark.parametrize("options", [{}, {"filter": "gaussian", "normalize": "both", "mel_bands": 256}])
def test_any_length_gives_a_row_for_each_frame(length, options):
    frames = describe(tone_in_noise(length / 16000, 0, 1), FeatureSettings(**options))["frames"]
    assert {len(column) for column in frames.values()} == {max(0, length // 256 - 1)}
    assert np.isfinite(frames["contrast_db"]).all()


def test_bands_that_were_not_recorded_stay_empty():
    frames = describe(Audio(tone_in_noise(5, 1, 2).samples, 16000, source_rate=2000), FeatureSettings())["frames"]
    assert frames["features"][:, :38].any(axis=0).all()
    assert not frames["features"][:, 42:].any()


def test_low_rate_audio_gives_the_same_frames_at_its_own_rate():
    low = resample(tone_in_noise(10, 4, 6).samples, 16000, 2000)
    own, raised = (
        describe(Audio(resample(low, 2000, rate), rate, 2000), FeatureSettings())["frames"] for rate in (2000, 16000)
    )
    assert np.array_equal(own["time_s"], raised["time_s"])
    assert np.abs(own["features"].astype(int) - raised["features"]).mean() < 0.1
    assert np.abs(own["contrast_db"] - raised["contrast_db"]).mean() < 0.1


@pytest.mark.parametrize("shape", ["1, 8000", "batch, samples, 1", "samples"])
def test_an_onnx_models_frames_lie_at_the_middle_of_their_windows(tmp_path, shape):
    settings = FeatureSettings(embedding=level_model(tmp_path / "level.onnx", shape), onnx_step_s=0.1)
    span = unusual_span(describe(tone_in_noise(20, 8, 11), settings)["frames"])
    assert span.mean() == pytest.approx(9.5, abs=0.06)
    assert np.ptp(span) == pytest.approx(3, abs=0.7)


@pytest.mark.parametrize(
    ("shape", "options", "cause"),
    [
        ("1, 80, 100", {}, "one channel of samples"),
        ("1, 8000", {"onnx_window_s": 2}, "cannot run"),
        ("1, 8000", {"onnx_output": "peak"}, "choose onnx_output from levels, peak"),
    ],
)
def test_an_unsuitable_onnx_model_is_explained(tmp_path, shape, options, cause):
    settings = FeatureSettings(embedding=level_model(tmp_path / "level.onnx", shape), **options)
    with pytest.raises(RorqualError, match=cause):
        describe(tone_in_noise(2, 0, 1), settings)


def test_whispers_frames_keep_time_past_its_first_window():
    pytest.importorskip("transformers")
    try:
        frames = describe(tone_in_noise(40, 33, 35), FeatureSettings(embedding="whisper"))["frames"]
    except RorqualError as error:
        pytest.skip(f"Whisper cannot be downloaded: {error}")
    assert frames["features"].shape == (2000, 384)
    features, times_s = frames["features"].astype(float), frames["time_s"]
    likeness = features @ features[(times_s > 33.8) & (times_s < 34.2)].mean(axis=0)
    assert np.quantile(times_s[np.argsort(likeness)[-100:]], [0.05, 0.95]) == pytest.approx([33.1, 34.9], abs=0.3)


@pytest.mark.parametrize("clustering", ["minibatch", "kmeans", "ward"])
def test_no_word_mixes_two_sounds(clustering):
    rng = np.random.default_rng(0)
    sounds = rng.integers(4, size=1000)
    frames = (40 * np.eye(4, 16)[sounds] + rng.normal(0, 3, (1000, 16))).astype(np.int8)
    words = learn_vocabulary(frames, VocabularySettings(vocabulary=40, clustering=clustering)).words(frames)
    assert len(set(zip(words, sounds, strict=True))) == len(set(words))


def test_each_frame_gets_its_nearest_word():
    rng = np.random.default_rng(0)
    frames = (rng.normal(size=(3000, 8)) * rng.choice([2, 8, 25], (3000, 1))).clip(-127, 127).astype(np.int8)
    vocabulary = learn_vocabulary(frames, VocabularySettings(vocabulary=300))
    distances = np.linalg.norm((frames @ vocabulary.projection)[:, None] - vocabulary.centres, axis=2)
    np.testing.assert_allclose(distances[np.arange(3000), vocabulary.words(frames)], distances.min(axis=1), atol=0.01)


def test_the_sample_is_bounded_and_even():
    chunks = (np.full((100_000, 1), number, np.int8) for number in range(20))
    sample = sample_frames(chunks, 2_000_000, seed=0)
    assert len(sample) < 100_000
    assert np.ptp(np.bincount(sample[:, 0])) < 0.01 * len(sample)
