"""Finding a model's files, in a folder or on the hub, without loading them."""

import hashlib
import json
import logging
import math
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from raydist.errors import InputError, RunError, gist
from raydist.hashing import digest
from raydist.readers.text import at_home

_WEIGHTS = (".safetensors", ".bin")
_MODEL_FILES = (*_WEIGHTS, ".json", ".jinja", ".model", ".txt", ".tiktoken")
_GGUF = re.compile(r"(?i).*(?:\.gguf|-gguf:\w+)")

COPIES: dict[str, str] = {}
"""On a node that can't see a user's folder: where its copy is, by revision."""


@dataclass(frozen=True)
class Checkpoint:
    """A model's files, pinned to one revision."""

    location: str
    """An absolute folder, or a name on the hub."""
    revision: str
    """The hub's commit, or a digest of the folder's files: it changes when they do."""
    parameters: int = 0
    files: tuple[str, ...] = ()
    """Those to download from the hub."""

    @property
    def is_folder(self) -> bool:
        return Path(self.location).is_absolute()

    def folder(self, *, weights: bool = True) -> str:
        """Where its files are on this machine. The hub is asked only for those that aren't yet."""
        if self.is_folder:
            return COPIES.get(self.revision, self.location)
        if weights and not any(map(_is_weights, self.files)):
            raise InputError(
                f"No weights of {self.location} are here, or to be had from the hub. If raydist is "
                "offline, run it once online."
            )
        first, *_ = (self._fetch(name) for name in self.files if weights or not _is_weights(name))
        return str(first.parent)

    def has(self, name: str) -> bool:
        return Path(self.folder(), name).is_file() if self.is_folder else name in self.files

    def read_text(self, name: str) -> str | None:
        """The content of one of its files, or None if it has no such file."""
        if not self.has(name):
            return None
        path = Path(self.folder(), name) if self.is_folder else self._fetch(name)
        return path.read_text("utf-8-sig", "replace")

    def read_json(self, name: str) -> Any:
        try:
            return json.loads(self.read_text(name) or "null")
        except ValueError as error:
            raise InputError(
                f"{self.location}/{name} is not valid JSON ({gist(error)}). Save it again."
            ) from None

    def is_in(self, folder: Path) -> bool:
        """Whether a folder holds this very revision."""
        return folder.is_dir() and _revision_of(folder) == self.revision

    def contents(self) -> list[str]:
        """The files that a copy of its folder needs: its own, and an embedder's layers."""
        root = Path(self.location)
        paths = [*root.iterdir(), *root.glob("[0-9]*_*/*"), *root.glob("*chat_templates/*")]
        return [path.relative_to(root).as_posix() for path in paths if path.suffix in _MODEL_FILES]

    def _fetch(self, name: str) -> Path:
        from huggingface_hub import errors, hf_hub_download  # A run of APIs is spared its import.

        try:
            return Path(hf_hub_download(self.location, name, revision=self.revision))
        except errors.GatedRepoError:
            raise InputError(
                f"{self.location} is gated. Accept its terms on huggingface.co, then run "
                "`hf auth login` or set HF_TOKEN, where raydist is started."
            ) from None
        except Exception as error:
            raise RunError(f"Can't download {self.location} ({gist(error, 160)}).") from None


def find_checkpoint(name: str, revision: str | None, marker: str = "config.json") -> Checkpoint:
    """Pin a folder or a name on the hub. Every checkpoint of the wanted kind has `marker`."""
    folder = at_home(name)
    if folder.is_dir():
        if revision:
            raise InputError(f"{name} is a folder, which has no revisions. Remove revision=.")
        return _in_folder(folder.resolve(), marker)
    if _GGUF.fullmatch(name):
        raise _gguf_error(name)
    if folder.is_file():
        raise InputError(f"{name} is a file. Give the folder that `save_pretrained` wrote.")
    if folder.is_absolute() or name.startswith((".", "~")):
        raise InputError(f"There is no folder {name}. Check the path.")
    return _on_hub(name, revision, marker)


def _in_folder(folder: Path, marker: str) -> Checkpoint:
    _check_files(str(folder), [path.name for path in folder.glob("*")], marker)
    return Checkpoint(str(folder), _revision_of(folder), _parameters(folder))


def _check_files(name: str, files: Sequence[str], marker: str) -> None:
    if any(map(_GGUF.fullmatch, files)) and not any(map(_is_weights, files)):
        raise _gguf_error(name)
    if marker not in files:
        hint = (
            "It is an adapter: write BASE,adapter=NAME"
            if "adapter_config.json" in files
            else "Name what `save_pretrained` wrote"
        )
        raise InputError(f"{name} has no {marker}, so transformers can't load it. {hint}.")


def _is_weights(name: str) -> bool:
    return name.endswith(_WEIGHTS)


def _gguf_error(name: str) -> InputError:
    return InputError(
        f"{name} is in GGUF, the format of llama.cpp and Ollama, which raydist does not load. "
        "Start `llama-server -m FILE.gguf --port 8080`, and name it "
        "openai:NAME,base_url=http://127.0.0.1:8080/v1."
    )


def _revision_of(folder: Path) -> str:
    try:
        files = sorted(path for path in folder.iterdir() if path.suffix in _MODEL_FILES)
        with ThreadPoolExecutor(4) as pool:
            hashes = list(pool.map(_hash_file, files))
    except OSError as error:
        raise InputError(f"Can't read {error.filename} ({error.strerror}).") from None
    return digest([path.name for path in files], hashes)


def safetensors_shapes(folder: Path) -> dict[str, list[int]]:
    """The shape of each tensor, from the headers of a folder's files."""
    shapes: dict[str, list[int]] = {}
    for path in folder.glob("*.safetensors"):
        try:
            with safe_open(path, "numpy") as file:
                shapes |= {key: file.get_slice(key).get_shape() for key in file.keys()}  # noqa: SIM118
        except SafetensorError as error:
            raise InputError(f"{path} is damaged ({gist(error)}). Save it again.") from None
    return shapes


def _parameters(folder: Path) -> int:
    """A folder's parameters, counted from its safetensors headers as the hub does, or by size."""
    count = sum(map(math.prod, safetensors_shapes(folder).values()))
    return count or _by_size({path.name: path.stat().st_size for path in folder.glob("*.bin")})


def _by_size(files: Mapping[str, int]) -> int:
    """The parameters of a checkpoint in torch's own format, taken to be float32."""
    return sum(size for name, size in files.items() if fnmatch(name, "pytorch_model*.bin")) // 4


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _on_hub(name: str, revision: str | None, marker: str) -> Checkpoint:
    from huggingface_hub import HfApi, errors, try_to_load_from_cache

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        info = HfApi().model_info(name, revision=revision, timeout=20, files_metadata=True)
    except Exception as error:  # Offline mode and each kind of network failure have a type apiece.
        cached = None
        if not isinstance(error, errors.HFValidationError):
            cached = try_to_load_from_cache(name, marker, revision=revision)
        if isinstance(cached, str):
            snapshot = Path(cached).parent
            held = [path.relative_to(snapshot).as_posix() for path in snapshot.rglob("*")]
            return Checkpoint(name, snapshot.name, _parameters(snapshot), _needed(held, marker))
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (400, 401, 403, 404) or isinstance(error, errors.HFValidationError):
            what = f"{name!r} at revision {revision!r}" if revision else repr(name)
            raise InputError(
                f"No model {what} is in a folder or open to you on huggingface.co. Check the "
                "name; for a private model run `hf auth login`; for an API write openai:NAME."
            ) from None
        raise RunError(
            f"{name} is not downloaded, and huggingface.co can't be reached ({gist(error, 100)}). "
            "Check the name and the connection."
        ) from None
    sizes = {file.rfilename: file.size or 0 for file in info.siblings or []}
    _check_files(name, [*sizes], marker)
    if str(info.sha) not in str(try_to_load_from_cache(name, marker, revision=revision)):
        # Files are fetched by commit, and the cache would not know offline what the name means.
        with suppress(Exception):
            HfApi().resolve_revision(name, revision=revision)
    parameters = info.safetensors.total if info.safetensors else _by_size(sizes)
    return Checkpoint(name, str(info.sha), parameters, _needed(list(sizes), marker))


def _needed(files: Sequence[str], marker: str) -> tuple[str, ...]:
    """The files to download: `marker` first, one copy of the weights, and an embedder's layers."""
    kept = [
        file
        for file in files
        if file.endswith(_MODEL_FILES)
        and re.fullmatch(r"(\d+_\w+/)?(?!consolidated|data_config|training_args)[^/]+", file)
    ]
    safe = {Path(file).parent for file in kept if file.endswith(".safetensors")}
    kept = [file for file in kept if not (".bin" in file and Path(file).parent in safe)]
    return (marker, *sorted(set(kept) - {marker}))
