import numpy as np
import pytest
import torch
from helpers import blob_images
from skimage.feature import hog
from sklearn.decomposition import PCA
from torch.nn import functional as F

from clusterbench import make_encoder
from clusterbench_plugins.neural import noise


@pytest.mark.parametrize(
    ("shape", "cell"), [((8, 8, 1), 2), ((28, 28, 1), 4), ((64, 64, 3), 8), ((30, 45, 3), 4)]
)
@pytest.mark.parametrize("orientations", [9, 8])
def test_hog_gives_scikit_images_values(shape, cell, orientations):
    images = blob_images(20, shape)[0] // 32 * 32  # coarse, for many ties and flat regions
    expected = [hog(image, orientations, (cell, cell), (2, 2), channel_axis=-1) for image in images]
    np.testing.assert_allclose(
        make_encoder("hog", orientations=orientations).transform(images), expected, atol=1e-5
    )


@pytest.mark.parametrize("side", [6, 20])
def test_pca_matches_scikit_learn(side):
    rng = np.random.default_rng(0)
    images = (
        128 + rng.normal(size=(200, 4)) * [12, 8, 5, 2] @ rng.normal(size=(4, side**2))
    ).astype("u1")
    ours = make_encoder("pca[n_components=2,drop=1]").fit(images.reshape(-1, side, side, 1))
    theirs = PCA(3).fit_transform(images / 255)[:, 1:]
    np.testing.assert_allclose(
        abs(ours.transform(images.reshape(-1, side, side, 1))), abs(theirs), atol=1e-3
    )


def test_resampling_matches_torchs_affine_grid():
    torch.manual_seed(0)
    images, theta = torch.rand(4, 3, 9, 14), torch.randn(4, 2, 3)
    grid = F.affine_grid(theta, images.shape, align_corners=False)
    expected = F.grid_sample(images, grid, padding_mode="border", align_corners=False)
    torch.testing.assert_close(
        noise.resample(images, theta[..., :2], theta[..., 2]), expected, atol=1e-4, rtol=0
    )
