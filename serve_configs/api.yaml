# API models. Each replica reads its key from the environment of its node: keep keys out of this file.
proxy_location: Disabled  # Studies call the models through handles, so no port is open.

applications:
  - name: gpt-6.1-sol
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "openai:gpt-6.1-sol,api_key_env=OPENAI_API_KEY,label=gpt-6.1-sol"}
    deployments:
      - name: gpt-6.1-sol
        ray_actor_options: {num_cpus: 0.01}
        autoscaling_config: &scaling
          min_replicas: 0
          max_replicas: 2
          target_ongoing_requests: 3
          downscale_delay_s: 300

  - name: gpt-6-luna
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "openai:gpt-6-luna,api_key_env=OPENAI_API_KEY,label=gpt-6-luna"}
    deployments:
      - name: gpt-6-luna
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
