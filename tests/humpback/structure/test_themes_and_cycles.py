import numpy as np
import pandas as pd
import pytest

from rorqual.humpback.structure.themes import UNCLEAR, number_themes


def table(letters, **columns):
    begin_s = np.arange(len(letters)) * 15.0
    types = [UNCLEAR if letter == "?" else letter for letter in letters]
    base = {"phrase_type": types, "stretch": 0, "stretch_s": begin_s, "begin_s": begin_s, "end_s": begin_s + 12}
    return pd.DataFrame(base | columns)


def cycles(letters):
    return " ".join(number_themes(table(letters)).groupby("cycle")["phrase_type"].agg("".join))


@pytest.mark.parametrize(
    "expected",
    [
        "AABBCC AABCC AB",
        "ABCDE",
        "ABABABCD ABCD",  # back and forth is not a cycle
        "ABCDE BCDE ABCDE ABCDE",  # the opening theme is skipped once
        "ABCDBEF",  # one stray return starts nothing
        "XABC ABC ABC",
    ],
)
def test_cycles(expected):
    assert cycles(expected.replace(" ", "")) == expected


def test_an_unclear_phrase_does_not_break_a_theme():
    assert number_themes(table("?AA?A?BB"))["theme"].tolist() == [1, 1, 1, 1, 1, 1, 2, 2]


def test_a_long_silence_or_another_recording_ends_the_theme_and_the_cycle():
    found = number_themes(table("AAAAAA", stretch=[0, 0, 0, 0, 1, 1], stretch_s=[0, 15, 600, 615, 630, 645]))
    assert found["theme"].tolist() == found["cycle"].tolist() == [1, 1, 2, 2, 3, 3]


def test_times_are_optional():
    found = number_themes(table("AABCA")[["phrase_type", "stretch"]])
    assert found[["theme", "cycle"]].to_numpy().T.tolist() == [[1, 1, 2, 3, 4], [1, 1, 1, 1, 2]]
