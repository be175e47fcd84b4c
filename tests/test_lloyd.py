import numpy as np
import pytest
import torch
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from clusterbench_plugins.clusterers import lloyd
from clusterbench_plugins.clusterers.fast_kmeans import FastKMeans
from clusterbench_plugins.clusterers.race import race


@pytest.mark.parametrize("unit", [1e-25, 1, 1e30])
def test_draws_follow_the_weights(unit):
    shares = torch.tensor([[0, 0.1, 0, 0.9, 0], [0.5, 0, 0.25, 0.25, 0]])
    drawn = lloyd.draw(shares * unit, 20_000, torch.Generator().manual_seed(0))
    found = torch.stack([row.bincount(minlength=5) / 20_000 for row in drawn])
    torch.testing.assert_close(found, shares, atol=0.01, rtol=0)
    assert torch.equal(found == 0, shares == 0)


def test_draws_use_no_running_sum_of_floats(monkeypatch):
    """CUDA adds those in an order that differs from call to call."""
    summed = []
    for name in ("cumsum", "cumsum_"):

        def spy(tensor, dim):
            summed.append(tensor.dtype)
            return torch.cumsum(tensor, dim)

        monkeypatch.setattr(torch.Tensor, name, spy)
    lloyd.draw(torch.rand(2, 9), 3, torch.Generator())
    assert summed == [torch.int64]


@pytest.mark.parametrize("width", [1, 20])
def test_a_race_is_won_by_the_restart_with_the_lowest_weighted_inertia(width):
    points = torch.tensor([[0.0], [4.0], [9.0]]).repeat(1, width)
    starts = torch.stack([points[[0, 2]], torch.stack([points[0], points[1:].mean(dim=0)])])
    for weights, expected in ([1, 1, 1], [0, 0, 1]), ([9, 2, 1], [0, 1, 1]):
        labels, _ = race(points, torch.tensor(weights).float(), starts, 300)
        assert labels.tolist() == [expected]


def test_hundreds_of_clusters_reach_scikit_learns_inertia():
    points = make_blobs(4000, 8, centers=300, random_state=0)[0].astype(np.float32)
    ours = FastKMeans(300, random_state=0, device="cpu").fit(points)
    assert ours.inertia_ < KMeans(300, n_init=2, random_state=0).fit(points).inertia_
