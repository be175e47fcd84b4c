import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as peer

from clusterbench.scores.metrics import score

pairs = st.lists(st.tuples(st.integers(0, 3), st.integers(-1, 4)), min_size=8, max_size=60)


@given(pairs)
def test_scores_match_scikit_learn(rows):
    true, predicted = np.array(rows).T
    ours = score(true, predicted)
    assert ours["nmi"] == pytest.approx(
        peer.normalized_mutual_info_score(true, predicted), abs=1e-9
    )
    assert ours["ami"] == pytest.approx(peer.adjusted_mutual_info_score(true, predicted), abs=1e-9)
    assert ours["ari"] == pytest.approx(peer.adjusted_rand_score(true, predicted), abs=1e-9)


@given(pairs)
def test_accuracy_is_the_best_of_all_matchings(rows):
    true, predicted = np.array(rows).T
    matchings = (np.array(order)[true] for order in itertools.permutations(range(5), 4))
    assert score(true, predicted)["acc"] == max((m == predicted).mean() for m in matchings)


@given(pairs, st.permutations([10, 25, 3, 7]), st.permutations([0, 9, 4, 70, 2]))
def test_renumbering_changes_nothing(rows, classes, clusters):
    true, predicted = np.array(rows).T
    renumbered = score(np.array(classes)[true], np.array([*clusters, -1])[predicted])
    assert renumbered == pytest.approx(score(true, predicted))


def test_a_case_worked_out_by_hand():
    scores = score(np.array(list("aaaabbbbcc")), np.array([0, 0, 0, 1, 1, 1, 2, -1, -1, -1]))
    precision, recall = (3 / 3 + 2 / 3 + 0) / 3, (3 / 4 + 2 / 4 + 0) / 3
    assert (scores["acc"], scores["purity"]) == (0.5, 0.6)
    assert (scores["precision"], scores["recall"]) == pytest.approx((precision, recall))
    assert scores["f_measure"] == pytest.approx(2 * precision * recall / (precision + recall))


def test_nothing_but_noise_matches_nothing():
    scores = score(np.array([0, 0, 1]), np.full(3, -1))
    assert [scores[name] for name in ("acc", "purity", "f_measure")] == [0, 0, 0]
