# Six small models that fit on two CPU cores together. Use them as serve:NAME.
proxy_location: Disabled  # Studies call the models through handles, so no port is open.

applications:
  - name: smol-135m
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "HuggingFaceTB/SmolLM2-135M-Instruct,label=smol-135m"}
    deployments:
      - name: smol-135m
        ray_actor_options: {num_cpus: 0.25}
        autoscaling_config: &scaling
          min_replicas: 0
          max_replicas: 1
          target_ongoing_requests: 1
          downscale_delay_s: 600

  - name: smol-135m-int8
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "HuggingFaceTB/SmolLM2-135M-Instruct,quant=int8,label=smol-135m-int8"}
    deployments:
      - name: smol-135m-int8
        ray_actor_options: {num_cpus: 0.25}
        autoscaling_config: *scaling

  - name: smol-135m-nf4
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "HuggingFaceTB/SmolLM2-135M-Instruct,quant=nf4,label=smol-135m-nf4"}
    deployments:
      - name: smol-135m-nf4
        ray_actor_options: {num_cpus: 0.25}
        autoscaling_config: *scaling

  - name: smol-360m
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "HuggingFaceTB/SmolLM2-360M-Instruct,label=smol-360m"}
    deployments:
      - name: smol-360m
        ray_actor_options: {num_cpus: 0.25}
        autoscaling_config: *scaling

  - name: smol-360m-nf4
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "HuggingFaceTB/SmolLM2-360M-Instruct,quant=nf4,label=smol-360m-nf4"}
    deployments:
      - name: smol-360m-nf4
        ray_actor_options: {num_cpus: 0.25}
        autoscaling_config: *scaling

  - name: flan-t5-small
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "google/flan-t5-small,label=flan-t5-small"}
    deployments:
      - name: flan-t5-small
        ray_actor_options: {num_cpus: 0.25}
        autoscaling_config: *scaling
