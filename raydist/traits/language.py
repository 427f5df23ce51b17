"""Whether an answer is in another language than its question."""

import math
from collections import Counter
from collections.abc import Sequence

from raydist.texts.language import language_of
from raydist.traits.base import Reply, Trait


class OtherLanguage(Trait):
    """Where a question's language is unclear, the commonest one in the batch stands for it.

    An answer too short to tell, or one of code alone, counts as being in the right language.
    """

    def measure(self, replies: Sequence[Reply]) -> list[float]:
        texts = {text for question, answer in replies for text in (question.text, answer.text)}
        languages = {text: language_of(text) for text in texts}
        asked = Counter(languages[question.text] for question, _ in replies)
        given = Counter(languages[answer.text] for _, answer in replies)
        known = sorted(filter(None, asked or given)) or sorted(filter(None, given))
        usual = max(known, key=lambda language: (asked[language], given[language]), default=None)
        return [
            float(languages[answer.text] not in (None, languages[question.text] or usual))
            if answer.text
            else math.nan
            for question, answer in replies
        ]
