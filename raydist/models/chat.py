"""A local model's tokenizer and chat template, either of which its adapter may replace."""

import json
import re
from typing import Any, NamedTuple

import jinja2

from raydist.errors import InputError, gist, suggest
from raydist.models.checkpoint import Checkpoint

_TEKKEN = "tekken.json"
_VOCABULARIES = ("tokenizer.json", "tokenizer.model", "spiece.model", "vocab.json", _TEKKEN)
_VARIABLE = re.compile(r"(\w+) is (?:not )?defined")


class Chat(NamedTuple):
    base: Checkpoint
    adapter: Checkpoint | None = None

    @property
    def vocabulary(self) -> Checkpoint:
        """The one whose tokenizer counts."""
        return (
            self.adapter
            if self.adapter and any(map(self.adapter.has, _VOCABULARIES))
            else self.base
        )

    def template(self) -> Any:
        """Its text, or several by name, or None."""
        return (self.adapter and _template_in(self.adapter)) or _template_in(self.base)

    def check_variables(self, label: str, template_args: str) -> None:
        """Raise on a variable that the template would ignore, leaving the model as it was."""
        if not (template := self.template()):
            raise InputError(f"{label} has no chat template. Remove its template_args.")
        texts = template.values() if isinstance(template, dict) else [template]
        try:
            words = {name for text in texts for name in _variables(text)}
        except jinja2.TemplateError as error:
            raise InputError(f"The chat template of {label} is broken ({gist(error)}).") from None
        if unused := sorted(json.loads(template_args).keys() - words):
            known = sorted(words & set(_VARIABLE.findall(" ".join(texts))))
            hint = suggest(unused[0], known) if known else "Remove it from template_args."
            raise InputError(f"The chat template of {label} makes no use of {unused[0]!r}. {hint}")

    def tokenizer(self) -> Any:
        source = self.vocabulary
        try:
            tokenizer = self._loaded()
        except Exception as error:
            if "trust_remote_code" in str(error):
                raise own_code(source) from None
            raise InputError(
                f"{source.location} has no tokenizer that loads ({gist(error, 120)}). "
                "Save one beside the weights."
            ) from None
        is_replaced = self.adapter and _template_in(self.adapter) and source is self.base
        if is_replaced or not tokenizer.chat_template:
            tokenizer.chat_template = self.template()
        if self._has_only_tekken and not tokenizer.chat_template:
            raise InputError(
                f"{source.location} has only Mistral's own tokenizer, and no chat template. Run "
                "`pip install mistral-common`, which makes one."
            )
        return tokenizer

    @property
    def _has_only_tekken(self) -> bool:
        return self.vocabulary.has(_TEKKEN) and not self.vocabulary.has("tokenizer.json")

    def _loaded(self) -> Any:
        from transformers import AutoConfig, AutoTokenizer  # Seconds to import.
        from transformers.integrations.mistral import convert_tekken_tokenizer

        folder, base = (each.folder(weights=False) for each in (self.vocabulary, self.base))
        if self._has_only_tekken:
            return convert_tekken_tokenizer(f"{folder}/{_TEKKEN}")
        config = AutoConfig.from_pretrained(base, trust_remote_code=False)
        # Mistral's own class, which mistral_common would bring, reads no chat template.
        options = {"config": config, "mistral_format": False, "trust_remote_code": False}
        tokenizer = AutoTokenizer.from_pretrained(folder, **options)
        if getattr(tokenizer, "fix_mistral_regex", None) is False and self.base.has(_TEKKEN):
            # Some of Mistral's tokenizer.json split words otherwise than the model learnt them.
            return AutoTokenizer.from_pretrained(folder, **options, fix_mistral_regex=True)
        return tokenizer


def own_code(checkpoint: Checkpoint) -> InputError:
    name = checkpoint.location
    return InputError(
        f"{name} needs Python code of its own, which raydist does not run. If you trust it, start "
        f"`vllm serve {name} --trust-remote-code`, and name it "
        f"openai:{name},base_url=http://127.0.0.1:8000/v1."
    )


def _variables(template: str) -> set[str]:
    """The names in its code, and not those in its text or its strings."""
    tokens = jinja2.Environment().lex(template)
    return {text for _, kind, text in tokens if kind == "name"}


def _template_in(checkpoint: Checkpoint) -> Any:
    """A multimodal checkpoint may have it only in chat_template.json, which no tokenizer reads."""
    if text := checkpoint.read_text("chat_template.jinja"):
        return text
    files = (checkpoint.read_json(f"{name}.json") for name in ("tokenizer_config", "chat_template"))
    found = next(filter(None, ((each or {}).get("chat_template") for each in files)), None)
    return {each["name"]: each["template"] for each in found} if isinstance(found, list) else found
