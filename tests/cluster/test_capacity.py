"""What a real head finds that its cluster may hold. KubeRay's API server is a mock on loopback."""

import json
import pickle
import ssl
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import ip_address

import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from raydist.cluster import kuberay
from raydist.lab.placement import Node
from tests.support.head import ROOT, ray_head

SPEC = yaml.safe_load((ROOT / "rayjob.yaml").read_text())["spec"]["rayClusterSpec"]
DRIVER = """
import os, pickle, sys
from pathlib import Path

import ray

from raydist.cluster import kuberay
from raydist.cluster.capacity import current_capacity

def under(**environment):
    os.environ.update(environment)
    return current_capacity()

folder, port = Path(sys.argv[1]), sys.argv[2]
kuberay._ACCOUNT = folder
ray.init(f"127.0.0.1:{port}")
found = {
    "beside": under(RAY_PORT="1", KUBERAY_GEN_RAY_START_CMD="ray start --head  --no-monitor "),
    "read": under(RAY_PORT=port, RAY_CLUSTER_NAME="ours"),
    "forbidden": under(RAY_CLUSTER_NAMESPACE="other"),
}
found["fixed"] = under(KUBERAY_GEN_RAY_START_CMD="ray start --head  --block ")
(folder / "found").write_bytes(pickle.dumps(found))
"""


class Api(BaseHTTPRequestHandler):
    def do_GET(self):
        asked = self.path, self.headers["Authorization"]
        if asked != ("/apis/ray.io/v1/namespaces/team/rayclusters/ours", "Bearer made-up"):
            self.send_error(403)
            return
        cluster = {"metadata": {"name": "ours", "namespace": "team"}, "spec": SPEC}
        self.send_response(200)
        self.send_header("Content-Length", str(len(body := json.dumps(cluster).encode())))
        self.end_headers()
        self.wfile.write(body)


def self_signed():
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=test"), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
    )
    pem, pkcs8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return certificate.public_bytes(pem) + key.private_bytes(
        pem, pkcs8, serialization.NoEncryption()
    )


@contextmanager
def kubernetes(folder):
    """Fills the folder as a pod's service account does, and gives the pod's environment."""
    (folder / "token").write_text("made-up")
    (folder / "namespace").write_text("team")
    (folder / "ca.crt").write_bytes(self_signed())
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "ca.crt")
    with HTTPServer(("127.0.0.1", 0), Api) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield {
                "KUBERNETES_SERVICE_HOST": "127.0.0.1",
                "KUBERNETES_SERVICE_PORT_HTTPS": str(server.server_port),
            }
        finally:
            server.shutdown()


def test_workers_that_are_scaled_to_zero_count(tmp_path):
    with kubernetes(tmp_path) as pod, ray_head(autoscaling=False) as head:
        (port,) = [word[7:] for word in head.command.process.args[1:] if word[:7] == "--port="]
        done = head.run("python", "-c", DRIVER, tmp_path, port, **pod).finish()
    assert done.returncode == 0, done.stderr
    found = {
        case: (c.one_machine, c.may_grow_unseen, [(node.cpus, node.gpus) for node in c.nodes[1:]])
        for case, c in pickle.loads((tmp_path / "found").read_bytes()).items()
    }
    assert found == {
        "read": (False, False, [(7, 1)] * 8 + [(7, 0)] * 2),
        "forbidden": (False, True, []),
        "fixed": (True, False, []),  # KubeRay with no autoscaler.
        "beside": (True, False, []),  # Another Ray, in one of KubeRay's pods.
    }


def test_a_groups_resources_come_before_its_start_parameters_and_its_containers():
    limits = {"cpu": "3500m", "memory": "2Gi", "nvidia.com/gpu": 2}
    group = {"template": {"spec": {"containers": [{"resources": {"limits": limits}}]}}}
    assert kuberay._node(group) == Node(4, 2, 2**31)
    group |= {"rayStartParams": {"num-cpus": "3", "num-gpus": "1"}, "resources": {"CPU": "2"}}
    assert kuberay._node(group) == Node(2, 1, 2**31)
