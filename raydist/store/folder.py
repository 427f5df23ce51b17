"""A run's folder, which one study at a time may use."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from raydist.errors import InputError, RunError
from raydist.store import migrate
from raydist.store.records import DamagedError, Store
from raydist.store.salvage import mend, verify


def in_job_folder(path: Path) -> bool:
    """Whether it lies in the copy of --working-dir that `ray job submit` runs in."""
    return {"runtime_resources", "working_dir_files"} <= set(path.resolve().parts)


class RunFolder:
    """A run on the local disk: its store, its result and its report."""

    _visited: Path | None = None
    """The file to read during a `visit`, which may be a copy of the store."""

    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 (it never raises)
        self.location = str(self.path)

    @property
    def store_path(self) -> Path:
        return self._visited or self.path / "store.sqlite"

    @property
    def has_store(self) -> bool:
        return self.store_path.is_file()

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Create the folder and hold its lock, which the system drops if the process is killed.

        A damaged store is mended first.
        """
        if in_job_folder(self.path):
            raise InputError(
                "The run would be lost with this job's temporary folder. Give --out an absolute "
                "path on the head node, or s3://BUCKET/NAME."
            )
        lock = FileLock(self.path / ".lock")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"Another run is using {self.path}. Wait for it, or choose another --out."
            ) from None
        except OSError as error:
            reason = "it is a file" if self.path.is_file() else error.strerror
            raise InputError(
                f"Can't write to the folder {self.path} ({reason}). Choose another --out."
            ) from None
        try:
            mend(self.store_path)
            yield
        finally:
            lock.release()

    @contextmanager
    def visit(self) -> Iterator[None]:
        """Make the store ready to be read, which needs no lock unless it must be mended."""
        if not self.has_store:
            raise InputError(f"{self.store_path} is missing. Name a finished run's whole folder.")
        with ExitStack() as stack:
            try:
                verify(path := stack.enter_context(migrate.readable(self.store_path)))
            except DamagedError:
                with self.claim():
                    path = self.store_path
            stack.callback(setattr, self, "_visited", None)
            self._visited = path
            yield

    def store(self) -> closing[Store]:
        return closing(Store(self.store_path))

    def save(self, *, always: bool = False) -> None:
        """Put the store's new records somewhere lasting. Here they already are."""

    def read(self, name: str) -> bytes:
        try:
            return (self.path / name).read_bytes()
        except OSError as error:
            raise InputError(
                f"Can't read {self.path / name} ({error.strerror}). Name a finished run's folder."
            ) from None

    def read_if_there(self, name: str) -> bytes:
        """A file's content, which is empty if it can't be read."""
        try:
            return self.read(name)
        except InputError:
            return b""

    def write(self, name: str, content: str | bytes) -> None:
        """Replace a file in one step, so that a reader never sees half of it."""
        partial = (self.path / name).with_name(f".{Path(name).name}.partial")
        try:
            partial.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(content.encode() if isinstance(content, str) else content)
            partial.replace(self.path / name)
        except OSError as error:
            raise RunError(f"Can't write {self.path / name} ({error.strerror}).") from None
