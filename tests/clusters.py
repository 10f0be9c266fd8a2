"""A pytest plugin: a real kube-apiserver and etcd, and replicas that run as local processes with the chart's RBAC."""

import contextlib
import json
import secrets
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
import trustme
import yaml
from rig import ROOT, Service, connect, eventually, need, run, serving, started
from webdrivers import free_port

import touchline

CHART = ROOT / "deploy/chart"
NAMESPACE = "touchline"
LEASE_SECONDS = 6


def tool(name):
    return need(shutil.which(ROOT / ".tools/kubernetes/bin" / name) or shutil.which(name), name)


def rendered(*flags):
    text = subprocess.check_output([tool("helm"), "template", "touchline", CHART, "-n", NAMESPACE, *flags], text=True)
    return [each for each in yaml.safe_load_all(text) if each]


def certify(authority, folder, name, host="127.0.0.1"):
    """The files of a new certificate, of its key, and of the authority."""
    issued, files = authority.issue_cert(host), [folder / f"{name}.{end}" for end in ("crt", "key", "ca")]
    for blob, file in zip([issued.cert_chain_pems[0], issued.private_key_pem, authority.cert_pem], files, strict=True):
        blob.write_to_path(file)
    return files


@dataclass
class Kubernetes:
    folder: Path
    port: int

    def kubeconfig(self, token, port=None):
        file = self.folder / f"kubeconfig-{secrets.token_hex(4)}"
        cluster = {"server": f"https://127.0.0.1:{port or self.port}", "certificate-authority": f"{self.folder}/api.ca"}
        config = {
            "current-context": "tests",
            "clusters": [{"name": "tests", "cluster": cluster}],
            "users": [{"name": "tests", "user": {"token": token}}],
            "contexts": [{"name": "tests", "context": {"cluster": "tests", "user": "tests", "namespace": NAMESPACE}}],
        }
        file.write_text(json.dumps(config))
        return str(file)

    def command(self, *arguments):
        return [tool("kubectl"), "--kubeconfig", self.kubeconfig("admin"), "--cache-dir", self.folder, *arguments]

    def kubectl(self, *arguments, objects=None):
        return run(self.command(*arguments), input=objects and yaml.safe_dump_all(objects))

    def leases(self, cluster):
        return json.loads(self.kubectl("get", "leases", "-l", f"touchline/cluster={cluster}", "-o", "json"))["items"]


@pytest.fixture(scope="session")
def kubernetes(tmp_path_factory):
    folder, (store, peer, port) = tmp_path_factory.mktemp("kubernetes"), [free_port() for _ in range(3)]
    store, peer = f"http://127.0.0.1:{store}", f"http://127.0.0.1:{peer}"
    cert, key, _ = certify(trustme.CA(), folder, "api")
    (folder / "tokens.csv").write_text("admin,admin,1,system:masters\n")
    etcd = f"""--data-dir etcd --listen-client-urls {store} --advertise-client-urls {store} --listen-peer-urls {peer}
        --initial-advertise-peer-urls {peer} --initial-cluster default={peer}"""
    server = f"""--etcd-servers {store} --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port {port}
        --endpoint-reconciler-type none --tls-cert-file {cert.name} --tls-private-key-file {key.name} --cert-dir certs
        --token-auth-file tokens.csv --authorization-mode RBAC --service-cluster-ip-range 10.0.0.0/24
        --service-account-issuer https://127.0.0.1:{port} --service-account-key-file {key.name}
        --service-account-signing-key-file {key.name}"""
    with (
        (folder / "log").open("w") as log,
        started([tool("etcd"), *etcd.split()], cwd=folder, stderr=log) as storing,
        started([tool("kube-apiserver"), *server.split()], cwd=folder, stderr=log) as answering,
    ):
        api = Kubernetes(folder, port)
        try:
            ready = api.command("get", "--raw", "/readyz")
            eventually(lambda: subprocess.run(ready, capture_output=True).returncode == 0, 180)
            labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
            namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE, "labels": labels}}
            # In a whole cluster, a controller makes this one.
            default = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}
            api.kubectl("apply", "-f", "-", objects=[namespace, default, *rendered("-s", "templates/rbac.yaml")])
            api.token = api.kubectl("create", "token", "touchline", "--duration", "3h").strip()
            yield api
        finally:
            answering.kill()
            storing.kill()


@dataclass
class Replica:
    name: str
    service: Service
    client: touchline.Client

    def signal(self, number):
        self.service.process.send_signal(number)


class Replicas(list):
    """Of one cluster."""

    def __init__(self, kubernetes, folder, stack):
        self.kubernetes, self.folder, self.stack, self.name = kubernetes, folder, stack, f"c{secrets.token_hex(3)}"
        self.file = folder / "touchline.toml"
        self.file.touch()

    def add(self, *flags, name=None, api_port=None, **variables):
        name = name or f"replica-{len(self)}"
        own = ["--cluster", self.name, "--replica", name, "--lease-seconds", str(LEASE_SECONDS), "--warm", "0"]
        own += ["--config", self.file, "--data-dir", self.folder / name]
        kubeconfig = self.kubernetes.kubeconfig(self.kubernetes.token, api_port)
        log = self.stack.enter_context((self.folder / f"{name}.log").open("a"))
        service = self.stack.enter_context(
            serving(flags=[*own, *flags], stderr=log, KUBECONFIG=kubeconfig, **variables)
        )
        assert service.url, (self.folder / f"{name}.log").read_text()
        self.append(Replica(name, service, self.stack.enter_context(connect(service))))
        self.stack.callback(self[-1].signal, signal.SIGCONT)
        return self[-1]

    def start(self, count, *flags, **variables):
        return [self.add(*flags, **variables) for _ in range(count)]

    def named(self, name):
        return next(each for each in reversed(self) if each.name == name)


@pytest.fixture
def replicas(kubernetes, tmp_path):
    with contextlib.ExitStack() as stack:
        yield Replicas(kubernetes, tmp_path, stack)
