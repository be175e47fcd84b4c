"""A slot on each worker of a Dask cluster. No shared disk is assumed."""

import concurrent.futures
import dataclasses
import itertools
import pickle
import uuid
import warnings
from collections.abc import Callable
from importlib import metadata
from typing import Any

import distributed

from .. import __version__
from ..errors import InputError
from ..files.atomic import atomic
from ..files.cache import Cache
from ..methods.parts import Part
from . import dask_worker
from .tasks import Action, OnProgress, Outcome, Slot, Task, WorkerLost, Written

_CONNECT_SECONDS = 5
_POLL_SECONDS = 0.5


class DaskExecutor:
    def __init__(
        self, scheduler: Any, cache: Cache, parts: list[Part], say: Callable[[str], None]
    ) -> None:
        self.cache, self.parts, self.say = cache, parts, say
        warnings.filterwarnings("ignore", "Sending large graph")  # a block of images, sent once
        self._owns_client = not isinstance(scheduler, distributed.Client)
        try:
            self.client = scheduler
            if self._owns_client:
                self.client = distributed.Client(
                    scheduler, timeout=_CONNECT_SECONDS, set_as_default=False
                )
        except (OSError, ValueError) as error:
            raise InputError(f"--scheduler: cannot reach {scheduler}: {error}") from None
        self._slots: dict[str, DaskSlot | None] = {}
        try:
            with concurrent.futures.ThreadPoolExecutor(32) as pool:
                list(pool.map(self._open, self._addresses()))
        except BaseException:
            self.close()
            raise

    def slots(self) -> list[Slot]:
        addresses = self._addresses()
        # A nanny may start a worker again under the same address, with nothing that it had.
        for address, slot in list(self._slots.items()):
            if slot and slot.is_lost:
                self._slots.pop(address).lease.release()  # type: ignore[union-attr]
        for address in set(addresses) - set(self._slots):
            try:
                self._open(address)
            except InputError as error:  # a latecomer must not stop a grid that is under way
                self._slots[address] = None
                self.say(f"not using {error}")
        return [
            slot for address in addresses if (slot := self._slots.get(address)) and not slot.is_lost
        ]

    def close(self) -> None:
        for slot in filter(None, self._slots.values()):
            slot.lease.release()
        if self._owns_client:
            self.client.close()

    def _addresses(self) -> list[str]:
        if self.client.status != "running":
            raise ConnectionError("the connection to the Dask scheduler was lost")
        return list(self.client.nthreads())

    def _open(self, address: str) -> None:
        found = self.client.run(
            metadata.version, "clusterbench", workers=[address], on_error="return"
        )[address]
        if isinstance(found, OSError):
            return
        if found != __version__:
            has = f"clusterbench {found}" if isinstance(found, str) else "no clusterbench"
            raise InputError(f"Dask worker {address}: it has {has}; this is {__version__}")
        slot = self._slots[address] = DaskSlot(self.client, address, self.cache)
        try:
            slot.life = slot.wait(slot.lease)
            for part in self.parts:
                outcome = slot.perform(Task(Action(), part), lambda event: None)
                if outcome.status != "ok":
                    raise InputError(f"Dask worker {address}: {outcome.error}")
        except WorkerLost:
            slot.is_lost = True


class DaskSlot:
    def __init__(self, client: Any, address: str, cache: Cache) -> None:
        self.client, self.address, self.cache = client, address, cache
        self.token = f"clusterbench-{uuid.uuid4().hex}"
        self.lease = client.submit(
            dask_worker.open_slot, self.token, key=f"lease-{self.token}", workers=[address]
        )
        self.life = ""  # of the worker's process
        self.is_lost = False
        self._has: set[str] = set()

    def perform(self, task: Task, on_progress: OnProgress) -> Outcome:
        try:
            for name in sorted(set(task.reads) - self._has):
                self._send(name)
            self._has.update(task.reads)
            portable = dataclasses.replace(task, action=task.action.portable())
            # As bytes, which Dask neither looks into nor hashes.
            outcome: Outcome = self._call(dask_worker.perform, pickle.dumps(portable))
            for name in outcome.value.files if isinstance(outcome.value, Written) else ():
                self._fetch(name)
                self._has.add(name)
            return outcome
        except WorkerLost:
            self.is_lost = True
            raise

    def wait(self, future: Any) -> Any:
        while True:
            try:
                return future.result(_POLL_SECONDS)
            except TimeoutError:
                if self.client.status != "running" or self.address not in self.client.nthreads():
                    future.cancel()
                    raise WorkerLost(self.address) from None
            except (distributed.KilledWorker, concurrent.futures.CancelledError) as error:
                raise WorkerLost(self.address) from error

    def _call(self, function: Callable[..., Any], *args: Any) -> Any:
        lease = self.token, self.life
        return self.wait(
            self.client.submit(function, lease, *args, workers=[self.address], pure=False)
        )

    def _send(self, name: str) -> None:
        with (self.cache.root / name).open("rb") as file:
            while chunk := file.read(dask_worker.CHUNK_BYTES):
                self._call(dask_worker.write_chunk, name, file.tell() - len(chunk), chunk)

    def _fetch(self, name: str) -> None:
        with atomic(self.cache.root / name) as file:
            for offset in itertools.count(0, dask_worker.CHUNK_BYTES):
                chunk = self._call(dask_worker.read_chunk, name, offset)
                file.write(chunk)
                if len(chunk) < dask_worker.CHUNK_BYTES:
                    return
