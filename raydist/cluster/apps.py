"""Models that are deployed ahead of any study, from a Serve config, and used as `serve:NAME`."""

from dataclasses import replace
from typing import Any

import ray
from ray import serve

from raydist.cluster.deployment import ModelServer
from raydist.cluster.supplies import Supplies, hub_token
from raydist.errors import InputError, RaydistError, suggest
from raydist.lab.placement import Demand
from raydist.lab.scheduler import slug
from raydist.models.engine import engine_class
from raydist.models.model import Model, Served, resolve
from raydist.models.spec import ModelSpec, parse_model


class StandingServer(ModelServer):
    """A replica that outlives studies. It finds its own weights and key, and its resources."""

    def __init__(self, spec: ModelSpec, supplies: Supplies) -> None:
        given = ray.get_runtime_context().get_assigned_resources()
        demand = Demand(gpus=given.get("GPU", 0), threads=int(given.get("CPU", 1)))
        try:
            supplies.receive([])
            model = resolve(spec, spec.label or spec.name), engine_class(spec).find_secrets(spec)
        except RaydistError as error:
            super().__init__([], demand, supplies)
            self._failure = error
        else:
            super().__init__([model], demand, supplies)

    def reconfigure(self, config: dict[str, str]) -> None:
        """Do nothing. The config is for studies, which read it from Serve with no replica up."""


def build(args: dict[str, Any]) -> Any:
    """The `import_path` of an application. `args` is `{"model": MODEL}`, as `compare` takes it."""
    if set(args) != {"model"}:
        raise InputError(f"An application's args must hold `model` alone, not {sorted(args)}.")
    spec = parse_model(args["model"])
    if spec.kind.deployed:
        raise InputError(f"{spec} is already an application. Name the model behind it.")
    return serve.deployment(
        StandingServer,
        name=slug(spec.label or spec.name),
        # Serve shows the application's own args too. A study needs the whole for its identity.
        user_config={"raydist_model": spec.text(secrets=True)},
        max_ongoing_requests=spec.calls_at_once,
        autoscaling_config={"min_replicas": 0, "max_replicas": spec.replicas},
        health_check_timeout_s=600,
        logging_config={"enable_access_log": False},
    ).bind(spec, Supplies(hub_token() if spec.kind.local else None))


def resolve_served(spec: ModelSpec, label: str) -> Model:
    """The model behind `serve:NAME`. Ray must be connected."""
    try:
        controller = ray.get_actor("SERVE_CONTROLLER_ACTOR", namespace="serve")
        running = ray.get(controller.get_serve_instance_details.remote())["applications"]
    except ValueError:
        running = {}
    ours = {
        name: config
        for name, app in running.items()
        for deployment in app["deployments"].values()
        if "raydist_model" in ((config := deployment["deployment_config"]).get("user_config") or {})
    }
    if spec.name not in ours:
        hint = suggest(spec.name, ours) if ours else "Deploy one with `serve deploy CONFIG.yaml`."
        raise InputError(f"The cluster serves no raydist model {spec.name!r}. {hint}")
    config = ours[spec.name]
    behind = parse_model(config["user_config"]["raydist_model"])
    options = config.get("ray_actor_options") or {}
    replicas = (config.get("autoscaling_config") or {}).get("max_replicas") or 1
    own = spec.model_dump(include={"system", *spec.kind.keys}, exclude_defaults=True)
    update = {key: value for key, value in own.items() if value} | {"replicas": replicas}
    model = resolve(behind.model_copy(update=update), label)
    served = Served(spec.name, options.get("num_cpus", 1), options.get("num_gpus") or 0)
    return replace(model, served=served)
