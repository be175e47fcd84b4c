"""Tiny plugins for the tests, which copy this file into their working folder."""

import ctypes
import os
import signal
import subprocess
import time
import warnings

import numpy as np

import clusterbench


def log(text):
    with open("calls.log", "a") as file:
        file.write(f"{text}\n")


class Noisy(clusterbench.Encoder):
    def __init__(self, noise=0.5, pause=0.0, random_state=None):
        self.noise = noise
        self.pause = pause
        self.random_state = random_state

    def fit(self, images, y=None):
        log(
            f"fit {type(self).__name__} noise={self.noise} seed={self.random_state} n={len(images)} y={y}"
        )
        time.sleep(self.pause)
        return self

    def transform(self, images):
        pixels = clusterbench.flatten(images)
        return pixels + np.random.default_rng(self.random_state).normal(0, self.noise, pixels.shape)


class Fixed(clusterbench.Encoder):
    deterministic = True

    def transform(self, images):
        log("transform Fixed")
        return clusterbench.flatten(images)


class Joined(clusterbench.Encoder):
    deterministic = True
    inputs = ("toys:Noisy", "toys:Fixed")

    def transform(self, codes):
        return np.hstack(codes)


class Taught(clusterbench.Encoder):
    inputs = ("images", "toys:Fixed/toys:Nearest")

    def fit(self, inputs, y=None):
        images, clusters = inputs
        log(f"taught {images.shape} {clusters.shape}")
        return self

    def transform(self, inputs):
        log(f"asked {inputs[0].shape} {inputs[1]}")
        return clusterbench.flatten(inputs[0])


class Faulty(Fixed):
    """Fails in the way asked for, until a file called `mended` exists."""

    def __init__(self, fault="raise"):
        self.fault = fault

    def transform(self, images):
        features = clusterbench.flatten(images)
        fault = None if os.path.exists("mended") else self.fault
        if fault == "raise":
            raise RuntimeError("half finished")
        if fault == "segfault":
            ctypes.string_at(0)
        if fault == "oom":
            os.kill(os.getpid(), signal.SIGKILL)
        if fault == "exit":
            os._exit(3)
        if fault == "hang":
            log(f"hang {os.getpid()} {subprocess.Popen(['sleep', '600']).pid}")
            ctypes.PyDLL(None).sleep(600)  # holds the GIL
        if fault == "warn":
            print("chatter")
            warnings.warn("something is odd", stacklevel=1)
        faulty = {"nan": features * np.nan, "shape": features[1:], "dead": features * 0}
        return faulty.get(fault, features)


class Nearest(clusterbench.Clusterer):
    def __init__(self, n_clusters=2, random_state=None):
        self.n_clusters = n_clusters
        self.random_state = random_state

    def fit_predict(self, features, y=None):
        return nearest(features, far_apart(features, self.n_clusters))


class Huge(clusterbench.Clusterer):
    def fit_predict(self, features, y=None):
        clusterbench.require_memory(1e18, instead="toys:Nearest")


class Unseeded(clusterbench.Encoder):
    def transform(self, images):
        return np.random.default_rng().random((len(images), 3))


class Scribbler(clusterbench.Clusterer):
    def fit_predict(self, features, y=None):
        features *= 0
        return np.arange(len(features)) % 2


class Rigid(clusterbench.Encoder):
    def transform(self, images):
        return images.reshape(len(images), 16 * 16 * 3)


class BrokenData:
    def load(self, data_dir):
        if not os.path.exists("mended"):
            raise RuntimeError("no such table")
        return clusterbench.Dataset(**np.load("blobs.npz"))


class Split:
    def load(self, data_dir):
        return clusterbench.Dataset(**np.load("blobs.npz"), is_test=np.arange(60) >= 45)


class EachImage(clusterbench.Encoder):
    """Logs how many images it is given, and is killed in its second block if `fuse` exists."""

    deterministic = per_image = True

    def __init__(self, size=None):
        self.size = size

    @property
    def image_size(self):
        return self.size

    def transform(self, images):
        if os.path.exists("fuse") and os.path.exists("calls.log"):
            os.kill(os.getpid(), signal.SIGKILL)
        log(f"each {len(images)}")
        clusterbench.note(precision=os.environ.get("TOY_PRECISION", "exact"))
        return clusterbench.flatten(clusterbench.resize(images, 4))


class ByPosition(clusterbench.Clusterer):
    def __init__(self, n_clusters=2):
        self.n_clusters = n_clusters

    def fit_predict(self, features, y=None):
        return np.arange(len(features)) * self.n_clusters // len(features)


class Centred(clusterbench.Encoder):
    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, images, y=None):
        log(f"fit Centred n={len(images)}")
        self.mean_ = clusterbench.flatten(images).mean(axis=0) + np.random.random()
        return self

    def transform(self, images):
        return clusterbench.flatten(images) - self.mean_


class Whole(clusterbench.Clusterer):
    """End to end."""

    inputs = ("images",)

    def __init__(self, n_clusters=2, random_state=None):
        self.n_clusters = n_clusters
        self.random_state = random_state

    def fit(self, images, y=None):
        log(f"fit Whole {images.shape} {images.dtype}")
        self.centres_ = far_apart(clusterbench.flatten(images), self.n_clusters)
        return self

    def predict(self, images):
        log(f"predict Whole {images.shape}")
        return nearest(clusterbench.flatten(images), self.centres_)


def far_apart(points, count):
    centres = points[:1]
    while len(centres) < count:
        gaps = np.linalg.norm(points[:, None] - centres, axis=2).min(axis=1)
        centres = np.vstack([centres, points[gaps.argmax()]])
    return centres


def nearest(points, centres):
    return np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)
