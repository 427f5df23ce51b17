"""Content keys and seeds that are the same in every process and on every machine."""

import hashlib
import json


def digest(*parts: object) -> str:
    """128 bits, in hex, of JSON-like values. Stored runs are keyed by it: never change it."""
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def seed_of(*parts: object) -> int:
    """A 63-bit seed that is a pure function of `parts`."""
    return int(digest(*parts)[:16], 16) >> 1
