import numpy as np
import pytest
import torch
from helpers import accuracy
from sklearn.metrics import mutual_info_score

import clusterbench
from clusterbench_plugins.clusterers.iic import IIC, mutual_information

SMALL = {"width": 8, "batch_size": 64, "strength": 0.5, "learning_rate": 0.01, "random_state": 0}


@pytest.fixture(scope="module")
def digits():
    return clusterbench.load_dataset("digits", limit=600)


def test_mutual_information_is_scikit_learns_on_hard_labels():
    rng = np.random.default_rng(0)
    first = rng.integers(0, 4, 200)
    second = np.where(rng.random(200) < 0.6, first, rng.integers(0, 4, 200))
    expected = mutual_info_score([*first, *second], [*second, *first])
    views = (torch.eye(4)[labels][:, None] for labels in (first, second))
    assert mutual_information(*views).item() == pytest.approx(expected, abs=1e-5)


def test_training_finds_the_digits_also_among_unseen_images(digits):
    def unseen_accuracy(steps):
        model = IIC(steps=steps, **SMALL).fit(digits.images[:400])
        return accuracy(digits.labels[400:], model.predict(digits.images[400:]))

    assert unseen_accuracy(1) < 0.35 < 0.55 < unseen_accuracy(200)


def test_it_reports_progress_and_resumes_to_the_same_labels(digits, monkeypatch):
    saved, epochs = [], []
    monkeypatch.setattr(clusterbench, "checkpoint_due", lambda: True)
    monkeypatch.setattr(clusterbench, "save_checkpoint", saved.append)
    monkeypatch.setattr(clusterbench, "report_progress", lambda done, *_: epochs.append(done))
    model, images = IIC(epochs=4, **SMALL), digits.images[:128]
    whole = model.fit_predict(images)
    monkeypatch.setattr(clusterbench, "load_checkpoint", lambda: saved[1])
    assert np.array_equal(model.fit_predict(images), whole)
    assert epochs == [1, 2, 3, 4, 3, 4]
