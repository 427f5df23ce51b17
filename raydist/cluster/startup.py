"""Starting a Ray that stays on this machine, or joining one, and leaving nothing behind."""

import logging
import os
import secrets
import signal
import socket
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager, suppress
from pathlib import Path

import psutil

from raydist.cluster.loopback import confined_start
from raydist.errors import InputError, RunError, gist
from raydist.imports import bulk_load
from raydist.store.folder import in_job_folder

_QUIET = {
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "1",  # A model given no GPU must see none.
    "RAY_AIR_NEW_OUTPUT": "0",  # The new one prints a banner at any verbosity.
    "RAY_DISABLE_IMPORT_WARNING": "1",
    "RAY_IGNORE_UNHANDLED_ERRORS": "1",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_WARN_INSUFFICENT_RESOURCE_THRESHOLD_S": "1e9",
}
_ON_THIS_MACHINE = {
    # Otherwise Ray finds an address by a socket towards a public DNS server, and listens on it.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    # On a small machine, whatever Ray does for itself is taken from the models.
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    "RAY_SERVE_CONTROL_LOOP_INTERVAL_S": "0.2",
    # The raylet's first try at its object store is too early, and it would sleep for a second.
    "RAY_raylet_client_connect_timeout_milliseconds": "50",
    "RAY_raylet_client_num_connect_attempts": "200",
    "RAY_worker_niceness": "0",  # At Ray's 15, any other program starves the run.
}


def cluster_address(given: str | None) -> str | None:
    """The cluster to join, or None to start a local Ray. `ray job submit` sets RAY_ADDRESS."""
    if _is_connected():
        return "auto"
    address = given or os.environ.get("RAY_ADDRESS")
    return None if address == "local" else address or None


def _is_connected() -> bool:
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


def check_address(address: str) -> None:
    """Raise unless something listens at `address`. Ray would keep trying for minutes."""
    if address == "auto":
        return
    host, _, port = address.rpartition(":")
    if "://" in address or not port.isdigit() or int(port) > 65535:
        raise InputError(
            f"The Ray address must be HOST:PORT or auto, not {address!r}. From outside the "
            "cluster, use `ray job submit`."
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
    except OSError as error:
        raise RunError(
            f"No Ray answers at {address} ({error.strerror or error}). Start it, or fix --address."
        ) from None


@contextmanager
def ray_session(address: str | None, gpus: int = 0) -> Iterator[None]:
    """Inside, Ray is connected. A connection that the caller made is used and left as it is."""
    with ExitStack() as stack:
        stack.enter_context(_environment(_QUIET | ({} if address else _ON_THIS_MACHINE)))
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        if in_job_folder(Path.cwd()):
            # A node that starts on this machine unpacks the folder anew, from under our feet.
            stack.enter_context(chdir(tempfile.gettempdir()))
        if not _is_connected():
            stack.enter_context(_joined(address) if address else _local(gpus))
        stack.enter_context(_silenced("ray", "ray.serve", "ray.tune"))
        yield


@contextmanager
def _joined(address: str) -> Iterator[None]:
    import ray

    try:
        try:
            _init(address=address)
        except Exception as error:
            raise RunError(f"Can't join the Ray cluster at {address}: {gist(error)}.") from None
        yield
    finally:
        ray.shutdown()


@contextmanager
def _local(gpus: int) -> Iterator[None]:
    # A token of our own keeps the machine's other users out, and ~/.ray untouched.
    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    before = set(psutil.Process().children(recursive=True))
    with _environment(token), ExitStack() as stack:
        with bulk_load():
            stack.enter_context(confined_start())
        stack.callback(_stop, before)
        try:
            _init(
                address="local",
                num_gpus=gpus,
                include_dashboard=False,
                dashboard_host="127.0.0.1",
                object_store_memory=2**28,
            )
        except Exception as error:
            raise RunError(f"Can't start Ray: {gist(error)}.") from None
        yield


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    previous = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(previous)


def _init(**options: object) -> None:
    import ray

    handler = signal.getsignal(signal.SIGTERM)
    ray.init(log_to_driver=False, logging_level=logging.CRITICAL, **options)
    if handler is not None and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, handler)  # Ray installs its own.


def _stop(others: set[psutil.Process]) -> None:
    """Shut Ray down, and then end any of its processes that is still in a long computation."""
    import ray

    with _uninterrupted():
        ours = set(psutil.Process().children(recursive=True)) - others
        ours = {process for process in ours if _is_rays(process)}
        ray.shutdown()
        for process in ours:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(ours, timeout=2)


def _is_rays(process: psutil.Process) -> bool:
    """Whether Ray started the process, and not one of the caller's other threads."""
    import ray

    root, me = str(Path(ray.__file__).parent), os.getpid()
    try:
        lineage = [process, *process.parents()]
        child = lineage[[member.pid for member in lineage].index(me) - 1]
        return any(root in word or word.startswith("ray") for word in child.cmdline())
    except (psutil.Error, ValueError):
        return False


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ignore Ctrl-C and SIGTERM, so that a second one can't cut the clean-up short."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if (handler := signal.signal(number, signal.SIG_IGN)) is not None:
                    stack.callback(signal.signal, number, handler)
        yield


@contextmanager
def _silenced(*loggers: str) -> Iterator[None]:
    """Drop these loggers' records. Serve and Tune reset levels, but leave filters alone."""

    def is_kept(record: logging.LogRecord) -> bool:
        """One of their handlers may serve other loggers too."""
        return not any(f"{record.name}.".startswith(f"{name}.") for name in loggers)

    targets = [logging.getLogger(name) for name in loggers]
    filterers = [*targets, *(handler for logger in targets for handler in logger.handlers)]
    for filterer in filterers:
        filterer.addFilter(is_kept)
    try:
        yield
    finally:
        for filterer in filterers:
            filterer.removeFilter(is_kept)
