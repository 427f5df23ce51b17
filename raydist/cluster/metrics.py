"""A run's progress, tokens and reuse, as Ray metrics."""

from ray.util.metrics import Counter, Gauge

from raydist.progress import Metrics


class RayMetrics(Metrics):
    """Publishes a run's counts to Ray's Prometheus endpoint."""

    def __init__(self, run: str) -> None:
        def counter(name: str, description: str, *tags: str) -> Counter:
            return Counter(name, description, ("run", *tags)).set_default_tags({"run": run})

        self._generations = counter(
            "raydist_generations", "Generations, made or reused.", "model", "source"
        )
        self._tokens = counter("raydist_tokens", "Tokens paid for.", "model", "kind")
        self._progress = Gauge(
            "raydist_progress",
            "The share of the run's questions and answers that is done.",
            ("run",),
        ).set_default_tags({"run": run})

    def reused(self, model: str) -> None:
        self._generations.inc(tags={"model": model, "source": "reused"})

    def made(self, model: str, prompt_tokens: int, tokens: int) -> None:
        self._generations.inc(tags={"model": model, "source": "made"})
        for kind, count in (("prompt", prompt_tokens), ("completion", tokens)):
            if count > 0:
                self._tokens.inc(count, tags={"model": model, "kind": kind})

    def progress(self, share: float) -> None:
        self._progress.set(share)
