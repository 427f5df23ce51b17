# API models. Each replica reads its key from the environment of its node: keep keys out of this file.
proxy_location: Disabled  # Studies call the models through handles, so no port is open.

applications:
  - name: gpt-3.5
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "openai:gpt-3.5-turbo,api_key_env=OPENAI_API_KEY,label=gpt-3.5"}
    deployments:
      - name: gpt-3.5
        ray_actor_options: {num_cpus: 0.01}
        autoscaling_config: &scaling
          min_replicas: 0
          max_replicas: 2
          target_ongoing_requests: 3
          downscale_delay_s: 300

  - name: gpt-4o-mini
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "openai:gpt-4o-mini,api_key_env=OPENAI_API_KEY,label=gpt-4o-mini"}
    deployments:
      - name: gpt-4o-mini
        ray_actor_options: {num_cpus: 0.01}
        autoscaling_config: *scaling

  - name: own-server
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "openai:my-model,base_url=http://127.0.0.1:8080/v1,label=own-server"}
    deployments:
      - name: own-server
        ray_actor_options: {num_cpus: 0.01}
        autoscaling_config: *scaling
