"""What is done before Ray starts, so that a mistake costs a second and not a minute."""

from collections.abc import Iterable, Sequence
from importlib.util import find_spec

from raydist.cluster import startup
from raydist.errors import InputError
from raydist.lab.placement import Capacity, Node
from raydist.models.gpus import has_driver, local_gpus
from raydist.models.model import Model
from raydist.plan.pinning import Named
from raydist.plan.plan import Plan
from raydist.progress import Progress


def check_cluster(
    models: Iterable[Model], given_address: str | None, progress: Progress
) -> tuple[str | None, int]:
    """Returns the cluster to join; or None, and the GPUs for a local Ray."""
    address, gpus = startup.cluster_address(given_address), 0
    if address:
        startup.check_address(address)
    elif local := [model for model in models if model.checkpoint]:
        gpus = local_gpus()
        for model in local:
            Capacity((Node(cpus=1, gpus=gpus),)).demand(model, 1)
            if (extra := model.spec.kind.extra) and not (model.served or find_spec(extra)):
                raise InputError(
                    f"""{model.label} needs {extra}. Run `pip install ".[{extra}]"` in raydist's """
                    "clone."
                )
        if not gpus and has_driver() and any(model.spec.gpus is None for model in local):
            progress.warn(
                "this machine has a GPU's driver, but CUDA does not load, so the models run on the "
                "CPU. Install a build of torch for that driver, or add gpus=0 to each model."
            )
    return address, gpus


def fetch_models(plan: Plan) -> None:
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


def find_served(cluster: str | None, wanted: Sequence[Named]) -> list[Model]:
    """Pin the models that a Serve application already hosts, by asking its `cluster`."""
    address = startup.cluster_address(cluster) or "auto"
    startup.check_address(address)
    with startup.ray_session(address):
        from raydist.cluster.apps import resolve_served  # Ray reads its switches on import.

        return [resolve_served(*each) for each in wanted]
