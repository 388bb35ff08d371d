import numpy as np
import pytest
import scipy.sparse

from rorqual.humpback.structure.revision import revise_groups
from rorqual.humpback.structure.vocabulary import label_parts

GROUP = np.array([0] * 6 + [1] * 4)  # the sixth phrase is made like the four after it
COUNTS = scipy.sparse.csr_array(np.array([[1.0, 4, 0]] * 5 + [[1, 0, 4]] * 5))


def revise(distance=0.2, labelled=False):
    given = np.where(labelled & (np.arange(10) == 5), 0, -1)
    return revise_groups(COUNTS, distance * (1 - np.eye(10)), GROUP, 0.5, given, np.arange(10) > 0).tolist()


def test_a_phrase_moves_to_the_group_with_its_units():
    assert revise() == [0] * 5 + [1] * 5


@pytest.mark.parametrize("reason", [{"labelled": True}, {"distance": 0.9}])
def test_a_phrase_stays_if_labelled_or_out_of_reach(reason):
    assert revise(**reason) == GROUP.tolist()


def test_a_compound_label_holds_its_parts():
    compound, first, second = label_parts(["SC-E", "SC", "E"]).toarray()
    assert compound.tolist() == (first + second).tolist() == [1, 1]
