"""Delivers a large job to every worker of a Dask cluster, and releases it afterwards."""

import asyncio
import contextlib
from collections.abc import Iterator
from typing import Any

from distributed import SchedulerPlugin, WorkerPlugin

from . import shipping

_RELEASE_TOPIC = "fastmc-release"


class _Delivery(WorkerPlugin):
    """The scheduler gives a plugin to every worker, those that join or restart later included."""

    def __init__(self, token: str, content: bytes) -> None:
        self.name, self._content = token, content

    def setup(self, worker: Any) -> None:
        shipping.DELIVERED[self.name] = self._content

    def teardown(self, worker: Any) -> None:
        shipping.forget(self.name)


def _create_lease(token: str, client_id: str) -> Any:
    """Return a scheduler plugin that removes the delivery when its client asks or disconnects."""

    # A local class is pickled by value, so the scheduler does not need fastmc.
    class Lease(SchedulerPlugin):
        def start(self, scheduler: Any) -> None:
            self._scheduler = scheduler

        def remove_client(self, scheduler: Any, client: str) -> None:
            if client == client_id:
                self._release()

        def log_event(self, topic: str, msg: Any) -> None:
            if topic == _RELEASE_TOPIC and msg == token:
                self._release()

        def _release(self) -> None:
            self._task = asyncio.create_task(self._remove_plugins())

        async def _remove_plugins(self) -> None:
            # The delivery may be gone already, and a worker may not respond.
            with contextlib.suppress(ValueError, OSError):
                await self._scheduler.unregister_worker_plugin(None, token)
            self._scheduler.plugins.pop(token, None)

    return Lease()


@contextlib.contextmanager
def deliver_job(client: Any, token: str, content: bytes) -> Iterator[None]:
    """Keep `content` on all workers during the `with` block. Leaving it waits for no worker."""
    client.register_plugin(_create_lease(token, client.id), name=token)
    try:
        with contextlib.suppress(OSError):  # a worker that missed it asks for it with its task
            client.register_plugin(_Delivery(token, content))
        yield
    finally:
        with contextlib.suppress(Exception):  # the lease also ends when the client disconnects
            client.log_event(_RELEASE_TOPIC, token)
