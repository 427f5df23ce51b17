"""What a replica on another node lacks: the user's token for the hub, and their folders."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import ray
from filelock import FileLock
from huggingface_hub import get_token
from pydantic import SecretStr
from ray.exceptions import RayError

from raydist.errors import RunError, gist
from raydist.models.checkpoint import COPIES, Checkpoint

_PIECE = 2**25  # Bytes.


def hub_token() -> SecretStr | None:
    """From HF_TOKEN, or from `hf auth login`."""
    return SecretStr(token) if (token := get_token()) else None


class Folders:
    """The user's folders, on the node that has them. It gives out their models' files alone."""

    def __init__(self, checkpoints: Iterable[Checkpoint]) -> None:
        self._files = {
            c.revision: {name: Path(c.location) / name for name in c.contents()}
            for c in checkpoints
            if c.is_folder
        }

    def names(self, revision: str) -> list[str]:
        return [*self._files[revision]]

    def piece(self, revision: str, name: str, start: int) -> bytes:
        with self._files[revision][name].open("rb") as file:
            file.seek(start)
            return file.read(_PIECE)


@dataclass(frozen=True)
class Supplies:
    """It travels in Ray's memory, and never in a runtime environment, which dashboards show."""

    token: SecretStr | None = None
    folders: Any = None
    """An actor of `Folders`, on the node `home`."""
    home: str = ""

    def receive(self, checkpoints: Iterable[Checkpoint | None]) -> None:
        """In a replica: make these loadable. Another model may lie at the same path here."""
        if self.token:
            os.environ["HF_TOKEN"] = self.token.get_secret_value()
        if not self.folders or ray.get_runtime_context().get_node_id() == self.home:
            return
        for checkpoint in filter(None, checkpoints):
            if checkpoint.is_folder and not checkpoint.is_in(Path(checkpoint.location)):
                COPIES[checkpoint.revision] = str(self._copy(checkpoint))

    def _copy(self, checkpoint: Checkpoint) -> Path:
        """The copy is shared by the node's replicas, and lasts as long as its Ray."""
        node = ray.get_runtime_context()
        copy = Path(node.get_temp_dir(), node.get_session_name(), "raydist", checkpoint.revision)
        try:
            copy.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(copy.with_suffix(".lock")):
                if not copy.exists():
                    self._download(checkpoint, unfinished := copy.with_suffix(".partial"))
                    unfinished.rename(copy)
        except (OSError, RayError) as error:
            raise RunError(
                f"Can't copy {checkpoint.location} to a worker node ({gist(error)}). Put it at "
                "that path on every node, or on the hub."
            ) from None
        return copy

    def _download(self, checkpoint: Checkpoint, target: Path) -> None:
        for name in ray.get(self.folders.names.remote(checkpoint.revision)):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            with (target / name).open("wb") as file:
                ask = partial(self.folders.piece.remote, checkpoint.revision, name)
                while piece := ray.get(ask(file.tell())):
                    file.write(piece)
        if not checkpoint.is_in(target):
            raise RunError(f"{checkpoint.location} has changed since the run began. Run it again.")
