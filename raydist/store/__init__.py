"""What a run keeps: its folder, and the records of everything that was paid for."""

from pathlib import Path

from raydist.errors import InputError
from raydist.store.folder import RunFolder
from raydist.store.records import Store
from raydist.store.s3 import S3Folder

__all__ = ["RunFolder", "Store", "open_folder"]


def open_folder(location: str) -> RunFolder:
    if location.startswith("s3://"):
        return S3Folder(location)
    if "://" in location:
        raise InputError(f"A run can't be kept at {location}. Give a folder or s3://BUCKET/NAME.")
    return RunFolder(Path(location))
