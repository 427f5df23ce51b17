"""What the local engines share: from a request to a row of tokens, and back to an answer."""

from bisect import bisect_left
from dataclasses import replace
from typing import Any

from raydist.dialogue import Answer
from raydist.errors import InputError
from raydist.models import reasoning
from raydist.models.engine import STOP, final_answer
from raydist.models.prompting import Prompt
from raydist.models.request import Request
from raydist.models.rows import Generation, Picker
from raydist.models.tokens import Tokens
from raydist.models.written_calls import written_calls
from raydist.readers.replies import with_calls


class Codec:
    """Encodes requests as rows of tokens for one model, and decodes finished rows as answers."""

    def __init__(
        self, tokenizer: Any, config: Any, generation: Any, dtype: object, context: int = 0
    ) -> None:
        """`context` is the engine's, where that is shorter than the model's."""
        self._dtype = str(dtype).removeprefix("torch.")
        self._encoder_decoder = bool(config.is_encoder_decoder)
        config = config.get_text_config()
        self._size = int(config.vocab_size)
        stated = (getattr(config, n, None) for n in ("max_position_embeddings", "n_positions"))
        self._context = context or int(next(filter(None, stated), tokenizer.model_max_length))
        self.tokens = Tokens(tokenizer, encoder_decoder=self._encoder_decoder)
        self.picker = Picker(self.tokens, _stop_ids(generation, config, tokenizer))

    def row(self, request: Request) -> Generation:
        """The request's row, whose `limit` is 0 or less if it can't be answered."""
        text, _, unanswered, _ = self.tokens.prompt(request)
        if unanswered:
            return Generation([], request.seed, 0)
        prompt = self.tokens.encode(text)
        if beyond := [id for id in prompt if id >= self._size]:
            raise InputError(
                f"A model's prompt has the token {self.tokens.pieces(beyond)[0]}, which is not "
                f"among its network's {self._size:,} tokens. Save the embeddings that go with it."
            )
        room = self._room(prompt)
        if pieces := request.follow:
            ids = zip(pieces, self.tokens.ids_of(pieces), strict=True)
            stop = next(iter(self.picker.stop_ids), -1)
            forced = [stop if piece == STOP else id for piece, id in ids]
            return Generation(
                prompt, request.seed, min(room, len(forced)), traced=True, forced=forced
            )
        limit = min(room, 1 if request.choices else request.sampling.max_tokens)
        choices = [self.tokens.openings(choice) for choice in request.choices]
        options = request.stop_after, choices, request.traced
        return Generation(prompt, request.seed, limit, *options, opened=reasoning.left_open(text))

    def sequel(self, request: Request, row: Generation) -> Generation:
        """A row to run after `row`, for a judge whose first token is no verdict yet."""
        first = self.tokens.decode(row.output) if row.choices else ""
        if not (row.choices and row.output and (row.opened or reasoning.may_begin(first))):
            return Generation([], request.seed, 0)
        limit = min(self._room(row.prompt), request.sampling.max_tokens)
        row.sequel = Generation(
            row.prompt, row.seed, limit, opened=row.opened, only_reasoning=not row.opened
        )
        return row.sequel

    def _room(self, prompt: list[int]) -> int:
        room = self._context - len(prompt)
        return self._context if self._encoder_decoder and room >= 0 else room

    def _text(self, row: Generation, tokens: int | None = None) -> str:
        return row.opened + self.tokens.decode(row.output[:tokens])

    def answer(self, request: Request, row: Generation) -> Answer:
        prompt = self.tokens.prompt(request)
        answer = self._answer(prompt, row)
        if prompt.tools and answer.text:
            if parsed := self.tokens.parsed(
                row.prompt, row.output, request.question.option("tools")
            ):
                answer = replace(answer, text=parsed.text, calls=parsed.calls)
            else:
                said, calls = written_calls(answer.text, prompt.tools)
                answer = with_calls(replace(answer, text=said), calls)
        return replace(answer, version=self._dtype, not_taken=prompt.not_taken)

    def _answer(self, prompt: Prompt, row: Generation) -> Answer:
        if row.limit <= 0:
            reason = prompt.unanswered or "prompt_too_long"
            return Answer(unanswered=reason, prompt_tokens=len(row.prompt))
        if row.sequel and reasoning.has_begun(self._text(row.sequel)):
            row = row.sequel
        if row.choices or row.forced:
            return Answer(prompt_tokens=len(row.prompt), probabilities=row.probabilities)
        pieces = self.tokens.pieces(row.output) if row.traced else []
        if row.traced and row.stopped:
            pieces.append(STOP)
        text, sizes = self._text(row), (len(row.prompt), len(row.output))
        answer = Answer(text, None, not row.stopped, *sizes, row.probabilities, pieces)
        return final_answer(replace(answer, reasoning_tokens=self._reasoned(row, text)))

    def _reasoned(self, row: Generation, text: str) -> int:
        """The tokens up to the end of its reasoning."""

        def is_over(tokens: int) -> bool:
            written = self._text(row, tokens)
            return reasoning.has_begun(written) and reasoning.after_reasoning(written) is not None

        places = range(len(row.output))
        return bisect_left(places, True, key=is_over) if reasoning.has_begun(text) else 0


def _stop_ids(*sources: Any) -> set[int]:
    ids: set[int] = set()
    for source in sources:
        if (given := getattr(source, "eos_token_id", None)) is not None:
            ids.update([given] if isinstance(given, int) else given)
    return ids
