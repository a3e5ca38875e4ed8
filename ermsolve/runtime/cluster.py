"""The way to a Dask cluster. Dask is an optional extra, imported only when used."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, TypeAlias

from ermsolve.basics.errors import InputError

if TYPE_CHECKING:
    from distributed import Client

Cluster: TypeAlias = "Client | str"


class ClusterFailure(InputError):
    """The scheduler was lost, or a task could not run."""


def load_dask() -> None:
    try:
        import_module("distributed")
    except ImportError:
        raise InputError("a cluster needs Dask: pip install 'dask[distributed]'") from None


@contextmanager
def connected(cluster: Cluster) -> Iterator["Client"]:
    """The caller's client, which stays open, or one for the scheduler at an address."""
    load_dask()
    from distributed import Client
    from distributed.utils import silence_logging_cmgr

    if isinstance(cluster, Client):
        yield cluster
        return
    # Given no address, Dask would start a cluster of its own and open ports.
    if not (isinstance(cluster, str) and cluster):
        raise InputError(f"give a Dask client or its scheduler's address, not {cluster!r}")
    try:
        client = Client(cluster, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {cluster} ({error}); "
            "give the address that `dask scheduler` prints"
        ) from None
    try:
        yield client
    finally:
        with silence_logging_cmgr(logging.CRITICAL):  # Dask logs a traceback if the scheduler died
            client.close()


@contextmanager
def asking(client: "Client") -> Iterator[None]:
    """Around calls to a cluster, which fail with errors of many kinds."""
    try:
        if client.status != "running":  # a call would wait for the scheduler to come back
            raise ConnectionError("the scheduler was lost")
        yield
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise ClusterFailure(
            f"the cluster failed ({cause}); check that the scheduler is up, "
            "and that it and every worker have this version of ermsolve"
        ) from error


def threads_at_start(client: "Client") -> int:
    """How many threads the workers have, with a warning if none."""
    with asking(client):
        threads = sum(client.nthreads().values())
    if not threads:
        warnings.warn("the cluster has no workers yet; waiting for one", stacklevel=2)
    return threads
