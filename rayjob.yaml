# A ranking on KubeRay 1.5.1 or later: a CPU head, and workers that scale from zero.
# Fill in REGISTRY, BUCKET and NAME. docs/cloud.md has the steps. It has never run.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: raydist
spec:
  entrypoint: >-
    python jobs/all_pairs.py
    meta-llama/Meta-Llama-3-8B-Instruct meta-llama/Llama-2-13b-chat-hf
    meta-llama/Llama-2-7b-chat-hf meta-llama/Llama-2-7b-chat-hf,quant=nf4
    --out s3://BUCKET/NAME
  backoffLimit: 2  # Each retry gets a new cluster, and resumes from the bucket.
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token}  # KubeRay makes the token, and gives it to every pod.
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2, idleTimeoutSeconds: 300}

    # The driver, the store, the writers and the first scorers.
    headGroupSpec:
      # The image would show a pod every GPU of its node, if it landed on one that has some.
      rayStartParams: {num-gpus: "0", disable-usage-stats: "true"}
      template:
        spec:
          containers:
            - name: ray
              image: &image REGISTRY/raydist:0.1.0  # Built from the Dockerfile.
              envFrom:
                - secretRef: {name: raydist-aws}
                - secretRef: {name: raydist-hf, optional: true}
              resources:
                limits: {cpu: 4, memory: 16Gi}

    workerGroupSpecs:
      # These models need GPUs of 48 GB. Add a nodeSelector if the cluster has smaller ones too.
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: ray
                image: *image
                resources:
                  limits: {cpu: 7, memory: 48Gi, nvidia.com/gpu: 1}
                  requests: {ephemeral-storage: 100Gi}  # For the weights.

      # Scorers, when the head has no room for more.
      - groupName: cpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 2
        rayStartParams: {num-gpus: "0"}
        template:
          spec:
            containers:
              - name: ray
                image: *image
                resources:
                  limits: {cpu: 7, memory: 24Gi}
