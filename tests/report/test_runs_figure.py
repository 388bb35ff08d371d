from types import SimpleNamespace
from unittest import mock

import pandas as pd
import pytest

from rorqual.report.fin.distributions import add_runs


@pytest.mark.parametrize("counts", [[9, 8, 7], [576, 384, 192], [400_000, 300, 1]])
def test_the_axis_of_runs_has_a_scale_whatever_their_range(counts):
    runs, report = pd.DataFrame({"run": [1, 2, 3], "rank": [1, 2, 3], "count": counts}), mock.Mock()
    add_runs(report, SimpleNamespace(runs=runs, zipf=1.0, zipf_between_bs=None))
    (axes,) = report.figure.call_args.args[1].axes
    low, high = axes.get_ylim()
    assert sum(low <= tick <= high for tick in axes.get_yticks()) >= 2
