"""The study folder, resuming, and running work on cores or on Dask."""

from rorqual.study.folder import Study
from rorqual.study.run import Run
from rorqual.study.writer import OpenStudy, open_study

__all__ = ["OpenStudy", "Run", "Study", "open_study"]
