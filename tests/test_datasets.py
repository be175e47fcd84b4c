import bz2
import functools
import gzip
import hashlib
import http.server
import io
import os
import pickle
import struct
import tarfile
import threading
import zipfile

import numpy as np
import pytest
from helpers import blob_images
from PIL import Image

from clusterbench import InputError, load_dataset
from clusterbench_plugins.datasets import caltech, cifar, download, idx

IMAGES, LABELS = blob_images(6, (32, 32, 3))
PLANES = IMAGES.transpose(0, 3, 1, 2).reshape(6, -1)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def tar(files):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def idx_files(zipped, images=IMAGES):
    images = struct.pack(">4i", 2051, 6, 32, 32) + images[..., 0].tobytes()
    labels = struct.pack(">2i", 2049, 6) + LABELS.astype("u1").tobytes()
    files = dict(zip(idx.FILES, [images, labels] * 2))
    return (
        {f"{name}.gz": gzip.compress(files[name], mtime=0) for name in files} if zipped else files
    )


def caltech_files(classes, each):
    stream = io.BytesIO()
    Image.fromarray(IMAGES[0]).save(stream, "jpeg")
    names = (
        f"101_ObjectCategories/{name}/image_{n:04d}.jpg" for name in classes for n in range(each)
    )
    return dict.fromkeys(names, stream.getvalue())


@pytest.fixture
def server(tmp_path):
    folder = tmp_path / "served"
    folder.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield folder, f"http://127.0.0.1:{running.server_port}/"
        running.shutdown()


@pytest.mark.parametrize(
    ("name", "folder", "zipped"),
    [
        ("mnist", "MNIST", True),
        ("fashion-mnist", "FashionMNIST", False),
        ("kmnist", "KMNIST", True),
    ],
)
def test_idx_files_on_disk_are_read_as_they_are(tmp_path, name, folder, zipped):
    write(tmp_path / folder / "raw", idx_files(zipped))
    data = load_dataset(name, tmp_path)
    assert np.array_equal(data.images[6:], IMAGES[..., :1])
    assert data.is_test.tolist() == [False] * 6 + [True] * 6
    assert load_dataset(f"{name}[size=8]", tmp_path).images.shape == (12, 8, 8, 1)


def test_a_download_passes_over_missing_and_corrupt_mirrors(tmp_path, server, monkeypatch):
    (folder, url), files = server, idx_files(zipped=True)
    write(folder / "corrupt", dict.fromkeys(files, b"junk"))
    write(folder / "good", files)
    monkeypatch.setattr(idx.MNIST, "checksums", list(map(sha256, files.values())))
    monkeypatch.setattr(idx.MNIST, "mirrors", [f"{url}missing/", f"{url}corrupt/"])
    monkeypatch.delenv("CLUSTERBENCH_MIRROR")
    with pytest.raises(InputError, match=r"(?s)404.*wrong checksum"):
        load_dataset("mnist", tmp_path)
    assert not list((tmp_path / "MNIST/raw").iterdir())
    idx.MNIST.mirrors.append(f"{url}good/")
    assert len(load_dataset("mnist", tmp_path).images) == 12


def test_one_mirror_serves_sets_that_share_their_file_names(tmp_path, server, monkeypatch):
    monkeypatch.setenv("CLUSTERBENCH_MIRROR", server[1].rstrip("/"))
    sets = {"mnist": idx.MNIST, "fashion-mnist": idx.FashionMNIST, "kmnist": idx.KMNIST}
    for number, kind in enumerate(sets.values()):
        files = idx_files(zipped=True, images=IMAGES + number)
        write(server[0] / kind.folder / "raw", files)
        monkeypatch.setattr(kind, "checksums", list(map(sha256, files.values())))
    for number, name in enumerate(sets):
        assert np.array_equal(load_dataset(name, tmp_path).images[:6], IMAGES[..., :1] + number)


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1:9/data", "/srv/data", "http://", "htp://127.0.0.1:9", "http://127.0.0.1:x"],
)
def test_a_malformed_mirror_is_named_when_it_is_needed(tmp_path, monkeypatch, address):
    monkeypatch.setenv("CLUSTERBENCH_MIRROR", address)
    with pytest.raises(InputError, match=r"CLUSTERBENCH_MIRROR is .* no address"):
        load_dataset("mnist", tmp_path)
    write(tmp_path / "MNIST/raw", idx_files(zipped=True))
    assert len(load_dataset("mnist", tmp_path).images) == 12


def test_unpacking_needs_no_tar_filter_and_stays_in_its_folder(tmp_path, monkeypatch):
    monkeypatch.delattr(tarfile.TarFile, "extractall")
    download.unpack(io.BytesIO(tar({"./a/b": b"1"})), tmp_path / "data")
    for name in ("../../outside", str(tmp_path / "outside")):
        with pytest.raises(tarfile.TarError, match="outside the data folder"):
            download.unpack(io.BytesIO(tar({"c": b"2", name: b"3"})), tmp_path / "data")
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [tmp_path / "data/a/b"]


def test_with_no_network_the_error_says_what_to_put_where(tmp_path):
    with pytest.raises(
        InputError, match=f"Put train-images-idx3-ubyte.gz, .* in {tmp_path}/MNIST/raw"
    ):
        load_dataset("mnist", tmp_path)


def test_a_damaged_file_is_named(tmp_path):
    write(tmp_path / "MNIST/raw", {name: content[:-9] for name, content in idx_files(True).items()})
    with pytest.raises(InputError, match=r"cannot read .*train-images"):
        load_dataset("mnist", tmp_path)


def test_cifar10_downloads_and_both_editions_agree(tmp_path, server, monkeypatch):
    batch = pickle.dumps({"data": PLANES, "labels": LABELS.tolist()}, protocol=2)
    archive = tar({f"cifar-10-batches-py/{name}": batch for name in cifar.CIFAR10.batches})
    write(server[0], {"cifar-10-python.tar.gz": archive})
    monkeypatch.setitem(cifar.CIFAR10.archives, "cifar-10-python.tar.gz", sha256(archive))
    monkeypatch.setenv("CLUSTERBENCH_MIRROR", server[1])
    records = np.column_stack([LABELS, PLANES]).astype("u1").tobytes()
    write(
        tmp_path / "b/cifar-10-batches-bin",
        {f"{name}.bin": records for name in cifar.CIFAR10.batches},
    )
    for edition in "ab":
        data = load_dataset("cifar10", tmp_path / edition)
        assert np.array_equal(data.images[data.is_test], IMAGES) and len(data.images) == 36
        assert data.class_names == ["airplane", "automobile", "bird"]


def test_cifar100_has_coarse_and_fine_classes(tmp_path):
    records = np.column_stack([LABELS, np.arange(6), PLANES]).astype("u1").tobytes()
    write(
        tmp_path / "cifar-100-binary",
        {"train.bin": records, "test.bin": records, "coarse_label_names.txt": b"x\ny\nz\n\n"},
    )
    assert load_dataset("cifar100", tmp_path).class_names == ["x", "y", "z"]
    fine = load_dataset("cifar100[classes=fine]", tmp_path)
    assert fine.labels[:6].tolist() == list(range(6)) and np.array_equal(fine.images[:6], IMAGES)


def test_a_pickle_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    write(tmp_path / "cifar-100-python", dict.fromkeys(["train", "test"], pickle.dumps(Trap())))
    with pytest.raises(InputError, match="it would run"):
        load_dataset("cifar100", tmp_path)
    assert not (tmp_path / "sprung").exists()


def test_stl10_is_stored_column_by_column(tmp_path):
    images = blob_images(3, (96, 96, 3))[0]
    pixels = b"".join(image[..., c].tobytes("F") for image in images for c in range(3))
    files = {
        f"{s}_{k}.bin": v for s in ("train", "test") for k, v in (("X", pixels), ("y", b"\2\1\2"))
    }
    write(tmp_path / "stl10_binary", {**files, "class_names.txt": b"airplane\nbird\n"})
    data = load_dataset("stl10", tmp_path)
    assert np.array_equal(data.images[:3], images)
    assert [data.class_names[label] for label in data.labels[:2]] == ["bird", "airplane"]


def test_usps(tmp_path):
    lines = [
        f"{label} " + " ".join(f"{i}:{1 if i == 18 else -1}" for i in range(1, 257))
        for label in (1, 10)
    ]
    text = "\n".join(lines).encode()
    write(tmp_path, {"usps.bz2": bz2.compress(text), "usps.t": text})
    data = load_dataset("usps", tmp_path)
    assert data.class_names == ["0", "9"] and data.images[0, 1, 1] == data.images[0].sum() == 255


def test_some_caltech_classes_never_pass_for_all(tmp_path, server, monkeypatch):
    ten = [name.capitalize() for name in caltech._TEN_CLASSES]
    write(tmp_path / "caltech101", caltech_files(ten, 3))
    assert len(load_dataset("caltech10[per_class=2]", tmp_path).images) == 20
    with pytest.raises(InputError, match="has 10 of the 101 classes"):
        load_dataset("caltech101", tmp_path)

    with zipfile.ZipFile(server[0] / "caltech-101.zip", "w") as archive:
        files = caltech_files([*ten, *map(str, range(91)), "BACKGROUND_Google"], 1)
        archive.writestr("caltech-101/101_ObjectCategories.tar.gz", tar(files))
    monkeypatch.setattr(
        caltech.Caltech101, "checksum", sha256((server[0] / "caltech-101.zip").read_bytes())
    )
    monkeypatch.setenv("CLUSTERBENCH_MIRROR", server[1])
    assert len(load_dataset("caltech101", tmp_path).class_names) == 101


@pytest.mark.parametrize(
    ("name", "shape", "held_out"),
    [
        ("mnist", (70000, 28, 28, 1), 10000),
        ("cifar10", (60000, 32, 32, 3), 10000),
        ("caltech10", (900, 64, 64, 3), 0),
    ],
)
def test_real_data(real_data, name, shape, held_out):
    data = load_dataset(name, real_data)
    assert data.images.shape == shape and len(data.class_names) == 10
    assert (0 if data.is_test is None else data.is_test.sum()) == held_out
