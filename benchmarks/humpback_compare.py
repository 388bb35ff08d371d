"""`humpback compare` against the published Ecuador songs, and its matching of types between simulated studies.

python benchmarks/humpback_compare.py $RORQUAL_DATA/humpback/ecuador
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from harness import print_table

import rorqual
from rorqual.annotations import read_table
from rorqual.humpback.comparison.similarity import lsi
from rorqual.humpback.simulation import simulate_song


def agreement(folder: Path, keep_returns: bool) -> dict[str, object]:
    with TemporaryDirectory() as out:
        study = rorqual.humpback_compare(folder, out, label_pattern="[A-Z][a-z]", keep_returns=keep_returns)
        singers, groups = study.table("singers.csv"), study.table("groups.csv")
        between = study.table("singers_lsi.csv").set_index("singer").to_numpy(float)
    published = read_table(folder / "published.csv").set_index("recording")["median_theme_sequence"]
    symbols: dict[str, str] = {}

    def song(themes: str) -> str:
        return "".join(symbols.setdefault(theme, chr(len(symbols))) for theme in themes.split())

    pairs = zip(singers["median"], published[singers["singer"]], strict=True)
    scores = np.array([lsi([song(ours), song(theirs)])[0, 1] for ours, theirs in pairs])
    years, others = singers["year"].to_numpy(), between - 2 * np.eye(len(between))
    nearest = others == others.max(axis=1, keepdims=True)
    return {
        "returns kept": keep_returns,
        "mean LSI to published": scores.mean(),
        "lowest": scores.min(),
        "identical": f"{(scores == 1).sum()} of {len(scores)}",
        "nearest singers all of the same year": (~nearest | (years[:, None] == years)).all(axis=1).sum(),
        "years with their own branch": f"{groups['own_branch'].sum()} of {len(groups)}",
    }


def matching(songs: range) -> dict[str, object]:
    """Three singers of each song, each segmented alone. A type's truth is the commonest among its phrases."""
    with TemporaryDirectory() as scratch:
        truth = {}
        for song in songs:
            for singer, (rate, snr_db) in enumerate([(8000, 15), (4000, 15), (4000, 8)]):
                sung = simulate_song(
                    360, rate, song_seed=song, singer_seed=singer, themes=4, snr_db=snr_db, phrases_per_theme=3
                )
                out = Path(scratch, f"{song}-{singer}").resolve()
                soundfile.write(f"{out}.wav", sung.samples, rate)
                found = rorqual.humpback_segment(f"{out}.wav", out, jobs=1).table("phrases.csv")
                at = np.searchsorted(sung.phrases["begin_s"], (found["begin_s"] + found["end_s"]) / 2) - 1
                for name, rows in found.groupby("phrase_type").indices.items():
                    truth[str(out), name] = f"{song}{sung.phrases['phrase_type'].iloc[at[rows]].mode()[0]}"
        types = rorqual.humpback_compare(scratch, Path(scratch, "out"), bootstraps=0).table("types.csv")
    true = np.array([truth[key] for key in zip(types["study"], types["own_type"], strict=True)])
    studies, matched = (types[name].to_numpy() for name in ("study", "phrase_type"))
    same, joined = ((each[:, None] == each)[studies[:, None] < studies] for each in (true, matched))
    return {"true pairs": same.sum(), "recall": joined[same].mean(), "precision": same[joined].mean()}


if __name__ == "__main__":
    print_table("Ecuador, 2012 to 2019", [agreement(Path(sys.argv[1]), keep) for keep in (False, True)])
    print_table("Types matched between 18 simulated studies", [matching(range(100, 106))])
