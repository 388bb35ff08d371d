"""The study folder, resuming, and running work on cores or on Dask."""

import lazy_loader

# A worker needs only `pieces`, and starts sooner without pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
