"""Every speed figure in the manual: `python benchmarks/run.py [PART ...]`. Run it on an idle machine.

It needs the `bench` extra, on Python 3.11 for rostpy, and 15 GB of temporary disk space.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import fin_detect
import humpback_find
import scale
import topics
from harness import print_table


def topic_model(folder: Path) -> None:
    topics.main()
    topics.write_songs(folder, hours=8)
    print_table("humpback topics: 8 hours of simulated song", topics.whole_pipeline(folder))
    if data := os.environ.get("RORQUAL_DATA"):
        topics.main(Path(data, "humpback", "song"))


PARTS = {
    "start": fin_detect.start_up,
    "fin": fin_detect.one_core,
    "cores": fin_detect.two_cores,
    "analyze": scale.pulses,
    "topics": topic_model,
    "segment": scale.segment,
    "find": lambda folder: humpback_find.speed(),
    "recordings": scale.recordings,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"no part called {min(unknown)}: choose from {', '.join(PARTS)}")
    for name in sys.argv[1:] or PARTS:
        with TemporaryDirectory() as scratch:
            PARTS[name](Path(scratch))
