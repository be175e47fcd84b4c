"""The built-in names. Each path is imported only when its name is used."""

from pathlib import Path

import clusterbench


def _paths(folder: str, targets: dict[str, str]) -> dict[str, str]:
    return {name: f"{__package__}.{folder}.{target}" for name, target in targets.items()}


@clusterbench.hookimpl
def clusterbench_datasets() -> dict[str, str]:
    targets = {
        "digits": "digits:Digits",
        "mnist": "idx:MNIST",
        "fashion-mnist": "idx:FashionMNIST",
        "kmnist": "idx:KMNIST",
        "usps": "usps:USPS",
        "cifar10": "cifar:CIFAR10",
        "cifar100": "cifar:CIFAR100",
        "stl10": "stl10:STL10",
        "caltech10": "caltech:Caltech10",
        "caltech101": "caltech:Caltech101",
    }
    return _paths("datasets", targets)


@clusterbench.hookimpl
def clusterbench_encoders() -> dict[str, str]:
    targets = {
        "raw": "raw:Raw",
        "hog": "hog:HOG",
        "pca": "pca:PCA",
        "scatter": "scatter:Scatter",
        "wavelets": "scatter:Wavelets",
        "neighbor-embedding": "neighbor_embedding:NeighborEmbedding",
        "cae": "cae:CAE",
        "aae": "aae:AAE",
        "sae": "sae:SAE",
        "bae": "bae:BAE",
        "vae": "vae:VAE",
        "dae": "dae:DAE",
        "sparse-ae": "sparse_ae:SparseAE",
        "single-ae": "single_ae:SingleAE",
        "multi-ae": "multi_ae:MultiAE",
        "patch-contrastive": "patch_contrastive:PatchContrastive",
        "contrastive": "contrastive:Contrastive",
        "consensus": "consensus:Consensus",
        "inferred-balance": "inferred_balance:InferredBalance",
        "self-label": "self_label:SelfLabel",
        "pretrained": "pretrained:Pretrained",
    }
    return _paths("encoders", targets)


@clusterbench.hookimpl
def clusterbench_clusterers() -> dict[str, str]:
    targets = {
        "kmeans": "kmeans:KMeans",
        "fast-kmeans": "fast_kmeans:FastKMeans",
        "faiss": "faiss_kmeans:FaissKMeans",
        "spectral": "spectral:Spectral",
        "fcm": "fcm:FCM",
        "lrr": "lrr:LRR",
        "slrr": "lrr:SLRR",
        "lsr1": "lsr:LSR1",
        "lsr2": "lsr:LSR2",
        "lsc-r": "lsc:LSCR",
        "lsc-k": "lsc:LSCK",
        "nmf": "nmf:NMF",
        "zac": "zac:ZAC",
        "dec": "dec:DEC",
        "idec": "dec:IDEC",
        "gmm": "gmm:GMM",
        "ward": "ward:Ward",
        "hdbscan": "hdbscan:HDBSCAN",
        "linear-head": "linear_head:LinearHead",
        "adaptive": "adaptive:Adaptive",
        "iic": "iic:IIC",
    }
    return _paths("clusterers", targets)


@clusterbench.hookimpl
def clusterbench_experiments() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("experiments/*.toml"))}
