from .folder import Study as Study
from .run import Run as Run
from .writer import OpenStudy as OpenStudy
from .writer import open_study as open_study
