"""What can be checked before Ray starts, so that a mistake costs a second and not a minute."""

from collections.abc import Iterable
from importlib.util import find_spec

from raydist.cluster import startup
from raydist.errors import InputError
from raydist.models.gpus import has_driver, local_gpus
from raydist.models.model import Model
from raydist.run.placement import Capacity, Node
from raydist.run.progress import Progress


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
