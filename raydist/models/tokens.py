"""A local model's side of its tokenizer: prompts in, text out, and each token's bytes."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from raydist.dialogue import Answer
from raydist.models import reasoning
from raydist.models.prompting import Prompt, prompt_for
from raydist.models.request import Request
from raydist.readers.replies import reply_in


class Tokens:
    def __init__(self, tokenizer: Any, *, encoder_decoder: bool = False) -> None:
        self._tokenizer = tokenizer
        self._encoder_decoder = encoder_decoder

    def prompt(self, request: Request) -> Prompt:
        return prompt_for(request, self._tokenizer, encoder_decoder=self._encoder_decoder)

    def render(self, request: Request) -> str:
        """The text that the model continues."""
        return self.prompt(request).text

    def parsed(self, prompt: Sequence[int], output: Sequence[int], tools: Any) -> Answer | None:
        """The answer, if it has tool calls and the tokenizer says how to read those."""
        if not getattr(self._tokenizer, "response_template", None):
            return None
        with suppress(ValueError):  # The model has not kept to its form.
            message = self._tokenizer.parse_response(output, prefix=prompt, tools=tools)
            return reply_in(message) if message.get("tool_calls") else None
        return None

    def encode(self, text: str) -> list[int]:
        """A prompt's ids. A chat template writes the start token; otherwise the tokenizer does."""
        special = not self._tokenizer.chat_template
        return list(self._tokenizer(text, add_special_tokens=special, verbose=False)["input_ids"])

    def openings(self, text: str) -> list[int]:
        """The ids with which a reply of `text` can start, with or without a space before it."""
        encodings = (
            self._tokenizer.encode(t, add_special_tokens=False) for t in (text, f" {text}")
        )
        return sorted({next(id for id in ids if self.decode([id]).strip()) for ids in encodings})

    def decode(self, ids: Sequence[int]) -> str:
        """The text, with no special tokens but those that mark reasoning."""
        kept, dropped = self._special
        if kept.isdisjoint(ids):
            return str(self._tokenizer.decode(ids, skip_special_tokens=True))
        return str(self._tokenizer.decode([id for id in ids if id not in dropped]))

    @cached_property
    def _special(self) -> tuple[set[int], set[int]]:
        added = self._tokenizer.added_tokens_decoder
        special = {token.content: id for id, token in added.items() if token.special}
        kept = {special[marker] for marker in reasoning.markers(set(special))}
        return kept, {*special.values(), *self._tokenizer.all_special_ids} - kept

    def pieces(self, ids: Sequence[int]) -> list[str]:
        """Tokens in a spelling that another model with these tokens reads, whatever its ids."""
        return list(self._tokenizer.convert_ids_to_tokens(list(ids)))

    def ids_of(self, pieces: Sequence[str]) -> list[int]:
        """The ids of these tokens, with -1 for those that the tokenizer lacks."""
        return [self._vocab.get(piece, -1) for piece in pieces]

    @cached_property
    def _vocab(self) -> dict[str, int]:
        return dict(self._tokenizer.get_vocab())

    def as_bytes(self) -> list[bytes | None]:
        """The bytes of each id, or None where the tokenizer has no token."""
        vocab = self._vocab
        added = self._tokenizer.get_added_vocab()
        backend = getattr(self._tokenizer, "backend_tokenizer", None)
        decoder = json.loads(backend.to_str())["decoder"] if backend else None
        alphabet = {}
        if "ByteLevel" in json.dumps(decoder):
            from transformers.convert_slow_tokenizer import bytes_to_unicode

            alphabet = {char: byte for byte, char in bytes_to_unicode().items()}
        table: list[bytes | None] = [None] * (max(vocab.values()) + 1)
        for token, id in vocab.items():
            if token in added:
                table[id] = token.encode()
            elif alphabet and all(char in alphabet for char in token):
                table[id] = bytes(alphabet[char] for char in token)
            elif re.fullmatch("<0x[0-9A-F]{2}>", token):
                table[id] = bytes.fromhex(token[3:5])
            else:
                table[id] = token.replace("▁", " ").encode()
        return table
