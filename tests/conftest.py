import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import settings

if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ["OMP_NUM_THREADS"] = "1"  # the test processes already fill the cores

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

TOYS = Path(__file__).with_name("toys.py")
REAL_DATA = os.environ.get("CLUSTERBENCH_DATA")


@pytest.fixture(scope="session", autouse=True)
def _isolated_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("user-cache")))
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("user-config")))
        patch.setenv("CLUSTERBENCH_DATA", str(tmp_path_factory.mktemp("no-data")))
        patch.setenv("CLUSTERBENCH_MIRROR", "http://127.0.0.1:9/")  # never a real address
        yield


@pytest.fixture
def real_data():
    if not (REAL_DATA and Path(REAL_DATA, "MNIST").is_dir()):
        pytest.skip("needs CLUSTERBENCH_DATA to name a folder with the real data sets")
    return Path(REAL_DATA)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty working folder but for `toys.py` and `blobs.npz`."""
    import numpy as np
    from helpers import blob_images

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    shutil.copy(TOYS, tmp_path)
    images, labels = blob_images()
    np.savez("blobs.npz", images=images, labels=labels)
    yield tmp_path
    for name, module in list(sys.modules.items()):
        if str(tmp_path) in str(getattr(module, "__spec__", "")):
            del sys.modules[name]


@pytest.fixture
def cli(project):
    def call(*arguments, status=0):
        command = [sys.executable, "-P", "-m", "clusterbench", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr or status == 0
        return done

    return call


@pytest.fixture
def install(project, monkeypatch):
    """Makes a module with hooks visible as an installed package's entry point."""
    site = project / "site"
    monkeypatch.setenv("PYTHONPATH", str(site))

    def add(package, source):
        info = site / f"{package}-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[clusterbench]\n{package} = {package}\n")
        (site / f"{package}.py").write_text("import clusterbench\n" + textwrap.dedent(source))

    return add
