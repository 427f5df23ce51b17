"""What the local engines share: from a request to a row of tokens, and back to an answer."""

from dataclasses import replace
from typing import Any

from raydist.dialogue import Answer
from raydist.models.engine import STOP, Request, final_answer
from raydist.models.prompting import Prompt
from raydist.models.rows import Picker, Row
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
        stated = (getattr(config, n, None) for n in ("max_position_embeddings", "n_positions"))
        self._context = context or int(next(filter(None, stated), tokenizer.model_max_length))
        self.tokens = Tokens(tokenizer, encoder_decoder=self._encoder_decoder)
        self.picker = Picker(self.tokens, _stop_ids(generation, config, tokenizer))

    def row(self, request: Request) -> Row:
        """The request's row, whose `limit` is 0 or less if it can't be answered."""
        text, _, unanswered, _ = self.tokens.prompt(request)
        if unanswered:
            return Row([], request.seed, 0)
        if request.choices and _opens_reasoning(text):
            text += "\n</think>\n\n"
        prompt = self.tokens.encode(text)
        room = self._context - len(prompt)
        if self._encoder_decoder and room >= 0:
            room = self._context
        if pieces := request.follow:
            ids = zip(pieces, self.tokens.ids_of(pieces), strict=True)
            stop = next(iter(self.picker.stop_ids), -1)
            forced = [stop if piece == STOP else id for piece, id in ids]
            return Row(prompt, request.seed, min(room, len(forced)), traced=True, forced=forced)
        stop_after = None if _opens_reasoning(text) else request.stop_after
        limit = min(room, 1 if request.choices else request.sampling.max_tokens)
        choices = [self.tokens.openings(choice) for choice in request.choices]
        return Row(prompt, request.seed, limit, stop_after, choices, request.traced)

    def answer(self, request: Request, row: Row) -> Answer:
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

    def _answer(self, prompt: Prompt, row: Row) -> Answer:
        if row.limit <= 0:
            reason = prompt.unanswered or "prompt_too_long"
            return Answer(unanswered=reason, prompt_tokens=len(row.prompt))
        if row.choices or row.forced:
            return Answer(prompt_tokens=len(row.prompt), probabilities=row.probabilities)
        opened = _opens_reasoning(prompt.text)
        text = ("<think>" if opened else "") + self.tokens.decode(row.output)
        pieces = self.tokens.pieces(row.output) if row.traced else []
        if row.traced and row.stopped:
            pieces.append(STOP)
        sizes = len(row.prompt), len(row.output)
        return final_answer(Answer(text, None, not row.stopped, *sizes, row.probabilities, pieces))


def _opens_reasoning(prompt: str) -> bool:
    return prompt.rstrip().endswith("<think>")


def _stop_ids(*sources: Any) -> set[int]:
    ids: set[int] = set()
    for source in sources:
        if (given := getattr(source, "eos_token_id", None)) is not None:
            ids.update([given] if isinstance(given, int) else given)
    return ids
