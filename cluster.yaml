# A CPU head and autoscaling workers on AWS. docs/cloud.md has the steps. It has never run.
cluster_name: raydist
auth_mode: token
max_workers: 10
upscaling_speed: 2.0
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: rayproject/ray:2.61.0-py311-cpu
  container_name: raydist
  run_options: ["--ulimit nofile=65536:65536"]

head_node_type: head
available_node_types:
  head:
    # The driver, the store, the writers and the first scorers. Nothing here needs a GPU.
    resources: {CPU: 8}
    max_workers: 0
    node_config:
      InstanceType: m6i.2xlarge
      # AWS's Deep Learning Base AMI has Docker, NVIDIA's container toolkit, and a driver for
      # torch's CUDA 13 (580 or later). Ray's default AMI is from the days of CUDA 11.
      #
      # Ray passes this name to EC2 as it is, and EC2 looks it up as whoever launches the node. So
      # you and the head's role both need ssm:GetParameters, which the role that Ray makes lacks:
      # until you add it, no worker starts. An id in the name's place needs no such right.
      ImageId: &ami resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
      BlockDeviceMappings: &disk
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 200, VolumeType: gp3}}
  gpu:
    # One L40S, of 48 GB.
    resources: {CPU: 8, GPU: 1}
    min_workers: 0
    max_workers: 8
    docker:
      worker_image: rayproject/ray:2.61.0-py311-gpu
      # Ray passes the GPUs in only if Docker lists a runtime of NVIDIA's. This needs none.
      worker_run_options: ["--gpus all"]
    node_config:
      InstanceType: g6e.2xlarge
      ImageId: *ami
      BlockDeviceMappings:
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 400, VolumeType: gp3}}
  cpu:
    # Scorers, when the head has no room for more.
    resources: {CPU: 8}
    min_workers: 0
    max_workers: 2
    node_config:
      InstanceType: m6i.2xlarge
      ImageId: *ami
      BlockDeviceMappings: *disk

# Run `ray up` from the checkout, which every node then installs.
file_mounts:
  ~/raydist: .
rsync_exclude: ["**/.git", "**/.git/**"]
rsync_filter: [.gitignore]

# Ray's defaults would install a nightly wheel and open the dashboard on every interface.
setup_commands:
  - pip install --quiet --constraint ~/raydist/requirements.txt ~/raydist
head_setup_commands: []
worker_setup_commands: []
head_start_ray_commands:
  - ray stop
  - >-
    ray start --head --port=6379 --object-manager-port=8076 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076 --disable-usage-stats
