"""Which package offers which name. Nothing is imported here but the plugins' hook modules."""

import pkgutil
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from importlib import metadata
from typing import Any

import pluggy

from .. import hookspecs
from ..errors import InputError, summarise, unknown

KINDS = ("dataset", "encoder", "clusterer", "metric", "experiment")


@dataclass(frozen=True)
class Offer:
    package: str
    target: Any


class Registry:
    def __init__(self) -> None:
        self.offers: dict[str, dict[str, list[Offer]]] = {kind: defaultdict(list) for kind in KINDS}
        self.broken: list[str] = []
        for entry_point in metadata.entry_points(group="clusterbench"):
            package = entry_point.dist.name if entry_point.dist else entry_point.name
            try:
                self._add(package, entry_point.load())
            except (Exception, SystemExit) as error:
                self.broken.append(f"plugin package {package} failed to load: {summarise(error)}")

    def _add(self, package: str, plugin: object) -> None:
        # One manager for each plugin, so that a hook that raises takes no other plugin with it.
        manager = pluggy.PluginManager("clusterbench")
        manager.add_hookspecs(hookspecs)
        manager.register(plugin)
        manager.check_pending()
        for kind in KINDS:
            for offered in getattr(manager.hook, f"clusterbench_{kind}s")():
                for name, target in offered.items():
                    self.offers[kind][name].append(Offer(package, target))

    def find(self, kind: str, name: str) -> Offer:
        if name not in self.offers[kind]:
            raise unknown(kind, name, self.offers[kind], "".join(f"\n{p}" for p in self.broken))
        offer, *rivals = self.offers[kind][name]
        if rivals:
            raise InputError(self._clash(kind, name))
        return offer

    def metric(self, name: str) -> Callable[[Any, Any], float]:
        target = self.find("metric", name).target
        target = pkgutil.resolve_name(target) if isinstance(target, str) else target
        return target() if isinstance(target, type) else target

    def problems(self) -> list[str]:
        return self.broken + [
            self._clash(kind, name)
            for kind, names in self.offers.items()
            for name, offers in names.items()
            if len(offers) > 1
        ]

    def _clash(self, kind: str, name: str) -> str:
        claims = " and ".join(f"{o.package} ({o.target})" for o in self.offers[kind][name])
        return f"the {kind} '{name}' is claimed by {claims}: uninstall one, or use its import path"
