"""What a run keeps: its folder, and the records of everything that was paid for."""

from raydist.store.folder import RunFolder
from raydist.store.records import Store

__all__ = ["RunFolder", "Store"]
