"""What a step reports beside its result."""

import dataclasses
import uuid
from dataclasses import dataclass, field
from typing import Any

from ..files.cache import Cache
from ..plugin.journal import Journal
from .environment import describe_environment


@dataclass
class Account:
    attempt: str  # features from two separate trainings must never be used as one encoder's
    environment: dict[str, Any]
    fit_seconds: float = 0.0
    seconds: float = 0.0  # for this split
    losses: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    reconstructions: str | None = None
    notes: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    scores: dict[str, float] = field(default_factory=dict)  # those that need no labels

    @classmethod
    def of(cls, log: Journal) -> "Account":
        return cls(
            uuid.uuid4().hex,
            describe_environment(),
            losses=log.loss_curves(),
            reconstructions=log.reconstructions,
            notes=log.notes,
            warnings=log.warning_texts(),
        )

    @classmethod
    def read(cls, cache: Cache, name: str) -> "Account":
        return cls(**cache.meta(name))

    def plain(self, **changes: Any) -> dict[str, Any]:
        return vars(dataclasses.replace(self, **changes))
