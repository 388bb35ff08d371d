import numpy as np
import pytest

from rorqual.humpback.simulation import ocean_noise, simulate_song


@pytest.fixture(scope="module")
def song():
    return simulate_song(300, 2000, themes=3, phrases_per_theme=3)


def test_the_same_seeds_give_the_same_samples():
    first, again, other = (simulate_song(30, 2000, singer_seed=seed).samples for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_themes_come_in_order_in_every_cycle(song):
    assert (
        song.phrases.groupby("cycle")["phrase_type"].agg(lambda types: "".join(types.unique())).tolist()[:2]
        == ["ABC"] * 2
    )
    assert (song.phrases["begin_s"].iloc[1:].to_numpy() > song.phrases["end_s"].iloc[:-1].to_numpy()).all()


def test_sound_starts_where_the_table_says(song):
    def level(begin_s):
        return song.samples[round(begin_s * 2000) :][:300].std()

    rises = [level(begin_s) / level(begin_s - 0.15) for begin_s in song.units["begin_s"]]
    assert np.quantile(rises, 0.1) > 2


def test_another_singer_sings_the_same_units_at_another_tempo(song):
    other = simulate_song(300, 2000, themes=3, phrases_per_theme=3, singer_seed=5)
    pairs = [set(zip(each.units["phrase_type"], each.units["unit"], strict=True)) for each in (song, other)]
    assert pairs[0] == pairs[1]
    assert abs(song.phrases["end_s"][5] - other.phrases["end_s"][5]) > 1


def test_times_do_not_depend_on_the_rate():
    slow, fast = (simulate_song(40, rate, song_seed=1) for rate in (8000, 22050))
    assert slow.units["begin_s"].tolist() == fast.units["begin_s"].tolist()
    assert len(fast.samples) == 40 * 22050


def test_audio_too_short_for_a_phrase_is_noise():
    song = simulate_song(2, 2000)
    assert song.units.empty and song.phrases.empty
    assert song.samples.std() == pytest.approx(ocean_noise(2, 2000).std(), rel=0.3)
