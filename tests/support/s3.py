"""A real S3 server on loopback."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import boto3

from tests.support.command import until

MINIO = shutil.which("minio") or shutil.which(
    "minio", path=Path(__file__).parents[2] / ".venv-servers/bin"
)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def s3_server(folder):
    """Gives the environment that points a client at it. It has the bucket `runs`."""
    address = f"127.0.0.1:{free_port()}"
    settings = {
        "ROOT_USER": "tester",
        "ROOT_PASSWORD": "made-up-secret",
        "UPDATE": "off",
        "BROWSER": "off",
    }
    server = subprocess.Popen(
        [MINIO, "server", folder / "data", "--address", address, "--certs-dir", folder / "certs"],
        env=os.environ | {f"MINIO_{name}": value for name, value in settings.items()},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    keys = {"aws_access_key_id": "tester", "aws_secret_access_key": "made-up-secret"}
    client = boto3.client("s3", endpoint_url=f"http://{address}", region_name="us-east-1", **keys)

    def created():
        with suppress(Exception):
            return client.create_bucket(Bucket="runs")
        return False

    try:
        until(created, timeout=60)
        yield {name.upper(): value for name, value in keys.items()} | {
            "AWS_ENDPOINT_URL": f"http://{address}",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
    finally:
        server.kill()
        server.wait()
