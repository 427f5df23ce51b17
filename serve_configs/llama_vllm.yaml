# The Llama line-up of "Evaluation of Large Language Models via Coupled Token Generation", for two
# GPUs of 80 GB. The Llamas are gated: the head needs HF_TOKEN. The workers need raydist[vllm].
proxy_location: Disabled  # Studies call the models through handles, so no port is open.

applications:
  - name: llama-8b
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "vllm:meta-llama/Llama-3.1-8B-Instruct,label=llama-8b"}
    deployments:
      - name: llama-8b
        ray_actor_options: {num_cpus: 2, num_gpus: 0.5}
        autoscaling_config: &scaling {min_replicas: 0, max_replicas: 1, downscale_delay_s: 600}

  - name: llama-8b-bnb-8bit  # On the hf engine: vLLM can't quantise to 8 bits as it loads.
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "meta-llama/Llama-3.1-8B-Instruct,quant=int8,label=llama-8b-bnb-8bit"}
    deployments:
      - name: llama-8b-bnb-8bit
        ray_actor_options: {num_cpus: 2, num_gpus: 0.25}
        autoscaling_config: *scaling

  - name: llama-8b-bnb-4bit
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "vllm:meta-llama/Llama-3.1-8B-Instruct,quant=nf4,label=llama-8b-bnb-4bit"}
    deployments:
      - name: llama-8b-bnb-4bit
        ray_actor_options: {num_cpus: 2, num_gpus: 0.25}
        autoscaling_config: *scaling

  - name: llama-8b-awq
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "vllm:hugging-quants/Meta-Llama-3.1-8B-Instruct-AWQ-INT4,quant=awq,label=llama-8b-awq"}
    deployments:
      - name: llama-8b-awq
        ray_actor_options: {num_cpus: 2, num_gpus: 0.25}
        autoscaling_config: *scaling

  - name: llama-3b
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "vllm:meta-llama/Llama-3.2-3B-Instruct,label=llama-3b"}
    deployments:
      - name: llama-3b
        ray_actor_options: {num_cpus: 2, num_gpus: 0.25}
        autoscaling_config: *scaling

  - name: llama-1b
    import_path: raydist.cluster.apps:build
    route_prefix: null
    args: {model: "vllm:meta-llama/Llama-3.2-1B-Instruct,label=llama-1b"}
    deployments:
      - name: llama-1b
        ray_actor_options: {num_cpus: 2, num_gpus: 0.25}
        autoscaling_config: *scaling
