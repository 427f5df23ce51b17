"""A model's identity: a digest of all that decides its answers, apart from the request.

Stored answers are found by it, so these recipes never change. See `raydist.plan.keys`.
"""

from collections.abc import Mapping

from raydist.hashing import digest
from raydist.models.spec import ModelSpec


def local_model(spec: ModelSpec, revision: str, adapter_revision: str | None) -> str:
    """The identity of a model that runs here: its weights, and how they are loaded."""
    arguments = [spec.engine_args] if spec.engine_args else []
    return digest(spec.engine, revision, spec.quant, spec.dtype, adapter_revision, *arguments)


def remote_model(spec: ModelSpec) -> str:
    """The identity of a model behind an API: its address and name, and how it is asked."""
    body = [spec.body] if spec.extra_body else []
    api = [spec.api] if spec.api == "responses" else []
    return digest(spec.engine, (spec.base_url or "").rstrip("/"), spec.name, *body, *api)


def headed_model(identity: str, headers: Mapping[str, object]) -> str:
    """The identity of an API model that a study has under several sets of headers."""
    return digest(identity, "headers", headers)


def configured_model(identity: str, spec: ModelSpec) -> str:
    """The identity of a model with its own settings, which go with each request."""
    own = [spec.max_tokens, spec.template_args]
    return digest(identity, own) if any(own) else identity


def api_name(spec: ModelSpec) -> str:
    """An API model wherever it is served, for its sampling noise."""
    return configured_model(digest(spec.name, spec.body) if spec.extra_body else spec.name, spec)


def prompted_model(identity: str, system: str | None) -> str:
    """The identity of a model under a system prompt."""
    return digest(identity, system)


def function_model(fingerprint: str, label: str) -> str:
    """The identity of a function. Two that look alike may still hold other state."""
    return digest("function", fingerprint, label)
