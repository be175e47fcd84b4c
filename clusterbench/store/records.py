"""The stored format. Changing what a field means needs a new FORMAT and a migration."""

from typing import Annotated, Any, Literal

import pydantic

from ..data.frames import Conversion
from ..experiment.papers import Claim, Paper
from ..experiment.presentation import Presentation

FORMAT = 2  # format 1 lacks some fields, and is read with their defaults
STALE = "stale:"  # begins a flag that is added when a run is read
# Keys become file names, so a stranger's store must not be able to put a path in one.
Key = Annotated[str, pydantic.Field(pattern=r"^[0-9a-f]*$")]


class Stored(pydantic.BaseModel, allow_inf_nan=False):
    format: int = FORMAT


class Run(Stored):
    id: Key
    dataset: str
    data: Key  # a hash of the images and labels; empty if the data set failed to load
    encoder: str  # empty for an end-to-end method
    clusterer: str
    name: str = ""  # the whole row's, where the experiment gave it one
    seed: int
    budget: str
    protocol: str
    limit: int | None
    n_clusters: int | str | None  # None: the number of classes
    version: Key  # a hash of the method's code, parameters and inputs, whatever the seed
    recipe: Key = ""  # the same without the data: methods that share it are one row
    code: dict[str, str] = {}  # a hash of the code of each `module:Class` in it
    deterministic: bool = False
    outside_data: list[str] = []
    params: dict[str, dict[str, Any]] = {}  # resolved, by the label of each node; clusterer first
    specs: dict[str, str] = {}  # by the same labels: each node's spec, whatever it was named
    dataset_spec: str = ""  # with its parameters, whatever it was named

    status: Literal["ok", "failed", "timeout", "skipped"]
    finished_at: float
    error: str = ""
    traceback: str = ""
    warnings: list[str] = []
    flags: list[str] = []
    notes: dict[str, dict[str, Any]] = {}
    environment: dict[str, Any] = {}

    n_images: int | None = None
    n_clusters_found: int | None = None
    scores: dict[str, float] = {}
    scoring: Key = ""  # a hash of the code that gave those
    encode_seconds: float | None = None
    cluster_seconds: float | None = None
    labels_file: Annotated[str, pydantic.Field(pattern=r"^(store/labels/[0-9a-f]+\.npy)?$")] = ""
    labels_crc32: int | None = None
    steps: dict[str, Key] = {}  # where to find each step's pictures
    model: Key = ""  # where the cache has its encoder or end-to-end method, and that one's result
    model_crc32: int | None = None

    @property
    def method(self) -> str:
        return self.name or "/".join(filter(None, (self.encoder, self.clusterer)))

    @property
    def is_stale(self) -> bool:
        return any(flag.startswith(STALE) for flag in self.flags)

    @property
    def setting(self) -> tuple[Any, ...]:
        """Runs that differ in any of these are never pooled."""
        return self.dataset, self.data, self.budget, self.protocol, self.limit, self.n_clusters


class DatasetInfo(Stored):
    n_images: int
    n_train: int
    shape: tuple[int, ...]  # (height, width, channels), or (columns,) for a feature table
    is_split: bool
    class_names: list[str]
    skipped: list[str]
    remarks: list[str] = []  # what the reader decided or passed over
    n_unlabelled: int = 0  # label -1: clustered, but not scored
    conversion: Conversion = Conversion()  # so that a model prepares new images alike
    feature_names: list[str] = []  # so that it finds a DataFrame's columns
    format_1_key: Key = ""  # what that format called the same data, in a store that has both


class StepPictures(Stored):
    losses: dict[str, list[tuple[int, float]]] = {}
    reconstructions: Annotated[str, pydantic.Field(pattern=r"^[A-Za-z0-9+/=]*$")] | None = None
    map: list[tuple[int, int]] = []


class Naming(pydantic.BaseModel):
    """The fields of a run that say what its method is called."""

    encoder: str
    clusterer: str
    name: str
    specs: dict[str, str]


class ExperimentInfo(Stored):
    started_at: float
    command: str
    title: str
    notes: list[str]
    metrics: list[str] | None
    paper: Paper | None
    claims: list[Claim]
    datasets: list[str]
    methods: list[str]
    versions: list[Key]
    namings: dict[Key, Naming] = {}  # by recipe
    data: dict[Key, Key] = {}  # what each data set held, by its name, protocol and limit
    code: dict[str, str] = {}
    table: Presentation = Presentation()
    cache_dir: str = ""  # if it is not the folder's own
