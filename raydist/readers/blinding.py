"""The seal on a row of a blinded sheet: whose answers it shows, in a form that no one can read.

A sheet that carries its own key can be mailed, sorted and merged, and still be read back. It keeps
a reader's judgement blind. It is no secret from someone who runs raydist on it.
"""

import base64
import hashlib
import json

_CHECK = 5  # Bytes.


def seal(question: str, a: str, b: str) -> str:
    """Both orders of two models give seals of one length, and each question's are different."""
    plain = json.dumps([a, b, _mark(question)]).encode()
    check = hashlib.shake_128(plain).digest(_CHECK)
    return "S" + base64.b32encode(check + _masked(plain, check)).decode().rstrip("=")


def unseal(text: str, question: str) -> tuple[str, str] | None:
    """The two models; None if the seal is damaged, or is another question's."""
    try:
        data = base64.b32decode(text[1:] + "=" * (-len(text[1:]) % 8), casefold=True)
    except ValueError:
        return None
    check, plain = data[:_CHECK], _masked(data[_CHECK:], data[:_CHECK])
    if hashlib.shake_128(plain).digest(_CHECK) != check:
        return None
    a, b, mark = json.loads(plain)
    return (str(a), str(b)) if mark == _mark(question) else None


def _mark(question: str) -> str:
    return hashlib.shake_128("".join(question.split()).casefold().encode()).hexdigest(3)


def _masked(data: bytes, key: bytes) -> bytes:
    mask = hashlib.shake_128(b"mask" + key).digest(len(data))
    return bytes(x ^ y for x, y in zip(data, mask, strict=True))
