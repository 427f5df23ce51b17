# The open models of "On Unsupervised Comparisons of Large Language Models", for GPUs of 48 GB.
# The paper names no size for GPT-Neo, and no variant for the Llamas, which are gated: the head
# needs HF_TOKEN. Its GPT-3.5 is in api.yaml.
proxy_location: Disabled  # Studies call the models through handles, so no port is open.

applications:
  - name: flan-t5-large
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "google/flan-t5-large,label=flan-t5-large"}
    deployments:
      - name: flan-t5-large
        ray_actor_options: {num_cpus: 1, num_gpus: 0.25}
        autoscaling_config: &scaling
          min_replicas: 0
          max_replicas: 2
          target_ongoing_requests: 1
          upscale_delay_s: 60
          downscale_delay_s: 120  # A model that finds no GPU waits this long for an idle one to go.

  - name: flan-t5-xxl
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "google/flan-t5-xxl,label=flan-t5-xxl"}
    deployments:
      - name: flan-t5-xxl
        ray_actor_options: {num_cpus: 1, num_gpus: 1}
        autoscaling_config: *scaling

  - name: gpt2-xl
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "openai-community/gpt2-xl,label=gpt2-xl"}
    deployments:
      - name: gpt2-xl
        ray_actor_options: {num_cpus: 1, num_gpus: 0.5}
        autoscaling_config: *scaling

  - name: gpt-neo
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "EleutherAI/gpt-neo-2.7B,label=gpt-neo"}
    deployments:
      - name: gpt-neo
        ray_actor_options: {num_cpus: 1, num_gpus: 0.5}
        autoscaling_config: *scaling

  - name: gpt-j
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "EleutherAI/gpt-j-6b,label=gpt-j"}
    deployments:
      - name: gpt-j
        ray_actor_options: {num_cpus: 1, num_gpus: 1}
        autoscaling_config: *scaling

  - name: llama-2-7b
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "meta-llama/Llama-2-7b-chat-hf,label=llama-2-7b"}
    deployments:
      - name: llama-2-7b
        ray_actor_options: {num_cpus: 1, num_gpus: 1}
        autoscaling_config: *scaling

  - name: llama-2-7b-4bit
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "meta-llama/Llama-2-7b-chat-hf,quant=nf4,label=llama-2-7b-4bit"}
    deployments:
      - name: llama-2-7b-4bit
        ray_actor_options: {num_cpus: 1, num_gpus: 1}
        autoscaling_config: *scaling

  - name: llama-2-13b
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "meta-llama/Llama-2-13b-chat-hf,label=llama-2-13b"}
    deployments:
      - name: llama-2-13b
        ray_actor_options: {num_cpus: 1, num_gpus: 1}
        autoscaling_config: *scaling

  - name: llama-2-13b-4bit
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "meta-llama/Llama-2-13b-chat-hf,quant=nf4,label=llama-2-13b-4bit"}
    deployments:
      - name: llama-2-13b-4bit
        ray_actor_options: {num_cpus: 1, num_gpus: 1}
        autoscaling_config: *scaling

  - name: llama-3-8b
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "meta-llama/Meta-Llama-3-8B-Instruct,label=llama-3-8b"}
    deployments:
      - name: llama-3-8b
        ray_actor_options: {num_cpus: 1, num_gpus: 1}
        autoscaling_config: *scaling
