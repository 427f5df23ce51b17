"""What a local Ray's workers will need, and can be got before they start."""

from raydist.run.plan import Plan


def fetch(plan: Plan) -> None:
    """Download the models, so that no two workers do."""
    for checkpoint in plan.checkpoints:
        checkpoint.folder()


def workers_imports(plan: Plan, gpus: int) -> list[str]:
    """The modules to import once for all. Torch's stack may open a GPU, which no fork can use.

    A scorer's are among them only where they are mostly a local model's too, or else the first
    request would wait for them.
    """
    kinds = [model.spec.kind for model in plan.deployed.values()]
    kinds = [kind for kind in kinds if not (kind.extra or (kind.local and gpus))]
    paths = [kind.path for kind in kinds]
    if plan.distance and any(kind.local for kind in kinds):
        paths.append(plan.distance.kind.path)
    return list(dict.fromkeys(path.partition(":")[0] for path in paths))
