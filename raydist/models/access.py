"""What it takes to be let in at an API: its key and headers, which nothing stores or shows."""

import json
import os
import re
from string import Template
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import openai
from pydantic import SecretStr

from raydist.errors import InputError
from raydist.models.engine import Secrets
from raydist.models.mappings import HIDDEN, secrets_in
from raydist.models.proxy import is_loopback
from raydist.models.spec import OPENAI_URL, ModelSpec

_SECONDS_TO_CONNECT = 5.0
_SHORTEST_SECRET = 6
_OPENAI_KEY = "OPENAI_API_KEY"


def find_secrets(spec: ModelSpec) -> Secrets:
    """The key and headers that the user named. OPENAI_API_KEY goes unasked to OpenAI alone."""
    gateway = os.environ.get("OPENAI_BASE_URL", "").rstrip("/") not in ("", OPENAI_URL)
    if gateway and not spec.base_url:
        raise InputError(
            f"OPENAI_BASE_URL is set, but {spec.name} would be asked at OpenAI. Say where it is: "
            f"add ,base_url=$OPENAI_BASE_URL,api_key_env={_OPENAI_KEY} to the model."
        )
    given = json.loads(spec.headers or "{}")
    headers = {name: _filled_in(spec, name, value) for name, value in given.items()}
    if (variable := _key_variable(spec)) is None:
        return Secrets(None, headers)
    if not (key := os.environ.get(variable, "").strip()):
        # What is not in capitals may be the key itself, put there by mistake.
        shown = variable if variable.isupper() else "the variable named by api_key_env"
        hint = "" if spec.api_key_env else ", or add base_url=... for another server"
        raise InputError(f"Model {spec.name} needs an API key: set {shown}{hint}.")
    return Secrets(SecretStr(key), headers)


def _key_variable(spec: ModelSpec) -> str | None:
    is_signed = "authorization" in map(str.lower, json.loads(spec.headers or "{}"))
    return spec.api_key_env or (_OPENAI_KEY if spec.is_at_openai and not is_signed else None)


def _filled_in(spec: ModelSpec, name: str, value: str) -> SecretStr:
    template = Template(value)
    found = {each: os.environ.get(each, "").strip() for each in template.get_identifiers()}
    if unset := [variable for variable in found if not found[variable]]:
        shown = unset[0] if unset[0].isupper() else "the variable after its $"
        raise InputError(
            f"Model {spec.name} takes its header {name} from the environment: set {shown}. For a "
            "dollar sign, write $$."
        )
    text = template.safe_substitute(found).strip()
    if not (text.isascii() and text.isprintable()):
        raise InputError(f"Model {spec.name}: its header {name} must be one line of ASCII.")
    return SecretStr(text)


def _without_the_account(key: str | None) -> dict[str, Any]:
    """Headers that undo what the client takes from the environment, which is meant for OpenAI.

    It drops the first two only if they are spelt as it spells them.
    """
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
    custom = (line.partition(":")[0].strip() for line in lines if ":" in line)
    return {
        name: f"Bearer {key or 'none'}" if name.lower() == "authorization" else openai.Omit()
        for name in ("OpenAI-Organization", "OpenAI-Project", *custom)
    }


def client_for(spec: ModelSpec, secrets: Secrets) -> openai.AsyncOpenAI:
    url = urlsplit(spec.base_url or OPENAI_URL)
    key = secrets.key.get_secret_value() if secrets.key else None
    headers = {} if _key_variable(spec) == _OPENAI_KEY else _without_the_account(key)
    if key and url.query:  # Azure's versioned API.
        headers["api-key"] = key
    headers |= {name: value.get_secret_value() for name, value in secrets.headers.items()}
    unproxied = {f"all://{url.netloc}": None} if is_loopback(url.geturl()) else {}
    return openai.AsyncOpenAI(
        base_url=url._replace(query="").geturl(),
        # The client insists on a key, and would otherwise take OpenAI's from the environment.
        api_key=key or {name.lower(): v for name, v in headers.items()}.get("api-key", "none"),
        max_retries=0,
        timeout=openai.Timeout(None, connect=_SECONDS_TO_CONNECT),
        http_client=openai.DefaultAsyncHttpxClient(mounts=unproxied),
        default_headers=headers,
        default_query=dict(parse_qsl(url.query)),
    )


def redacted(text: str, secrets: Secrets, spec: ModelSpec) -> str:
    """An error's text without any key or header's value, which servers quote back."""
    in_the_body = secrets_in(json.loads(spec.extra_body or "{}"))
    for secret in (each for each in in_the_body if len(each) >= _SHORTEST_SECRET):
        text = text.replace(secret, HIDDEN)
    if secrets.key:
        text = text.replace(secrets.key.get_secret_value(), "[key]")
    for name, value in secrets.headers.items():
        # A key may be all of a value, or stand among other words and signs.
        whole = value.get_secret_value()
        words = [*whole.split(), *re.findall(r"[\w.+/~-]+", whole)]
        for word in (word for word in words if len(word) >= _SHORTEST_SECRET and word != "Bearer"):
            text = text.replace(word, f"[{name}]")
    return text
