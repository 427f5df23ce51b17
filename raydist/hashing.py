"""Digests and seeds that are the same in every process. Stored keys are made of them."""

import hashlib
import json

_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def digest(*parts: object) -> str:
    """A 128-bit hash of JSON-like values, in hex. It is the same in every process."""
    return hashlib.blake2b(_ENCODER.encode(parts).encode(), digest_size=16).hexdigest()


def seed_of(*parts: object) -> int:
    """A 63-bit seed that is a pure function of `parts`."""
    return int(digest(*parts)[:16], 16) >> 1


def file_digest(content: bytes) -> str:
    """A 128-bit hash of a file's bytes, in hex."""
    return hashlib.blake2b(content, digest_size=16).hexdigest()
