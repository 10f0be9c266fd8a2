"""`deploy/`, as far as it can be tried with no container engine."""

import json
import os
import re
import subprocess

import pytest
import trustme
import yaml
from clusters import CHART, certify, rendered, tool
from rig import PROGRAM, ROOT, run, started

each_example = pytest.mark.parametrize("values", ["values.yaml", "examples/appium.yaml", "examples/selenium.yaml"])


def of_kind(objects, *kinds):
    return [each for each in objects if each["kind"] in kinds]


def pod_of(workload):
    spec, claims = workload["spec"]["template"]["spec"], workload["spec"].get("volumeClaimTemplates", [])
    volumes = [{"name": each["metadata"]["name"], "persistentVolumeClaim": {"claimName": "a"}} for each in claims]
    metadata = {"name": workload["metadata"]["name"]}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        "spec": {**spec, "volumes": spec["volumes"] + volumes},
    }


@each_example
def test_the_chart_passes_lint_and_a_dry_run_at_the_restricted_level(kubernetes, values):
    run([tool("helm"), "lint", "--strict", CHART, "-f", CHART / values])
    objects = rendered("-f", CHART / values, "--set", "gateway.enabled=true")
    # Pod Security only warns of a workload. It is pods that it refuses.
    pods = [pod_of(each) for each in of_kind(objects, "StatefulSet", "Deployment")]
    dry_run = ["apply", "--dry-run=server", "--warnings-as-errors", "-f", "-"]
    assert kubernetes.kubectl(*dry_run, objects=objects + pods).count("(server dry run)") == len(objects) + 2
    del pods[0]["spec"]["securityContext"]["seccompProfile"]
    with pytest.raises(AssertionError, match="violates PodSecurity"):
        kubernetes.kubectl(*dry_run, objects=pods)


def test_the_replicas_account_reaches_only_leases(kubernetes):
    config = kubernetes.kubeconfig(kubernetes.token)
    for asked, answer in [("update leases", "yes"), ("get secrets", "no"), ("list leases -n default", "no")]:
        command = [*kubernetes.command("auth", "can-i", *asked.split()), "--kubeconfig", config]
        assert subprocess.run(command, capture_output=True, text=True).stdout.strip() == answer


@each_example
def test_a_replica_starts_with_the_charts_own_flags_and_file(kubernetes, values, tmp_path):
    objects = rendered("-f", CHART / values)
    (tmp_path / "tls").mkdir()
    certify(trustme.CA(), tmp_path / "tls", "tls")[2].rename(tmp_path / "tls/ca.crt")

    def here(text):
        text = re.sub("/etc/touchline|/var/run/touchline", str(tmp_path), text)
        return text.replace("0.0.0.0:7420", "127.0.0.1:0").replace("$(POD_NAME)", "touchline-0")

    (tmp_path / "touchline.toml").write_text(here(of_kind(objects, "ConfigMap")[0]["data"]["touchline.toml"]))
    env = {**os.environ, "CLOUD_ACCESS_KEY": "a key", "TOUCHLINE_TOKEN": "a-token"}
    assert "is sound" in run([PROGRAM, "config", "check", tmp_path / "touchline.toml"], env=env)
    assert ("local_browsers = true" in (tmp_path / "touchline.toml").read_text()) == (values == "values.yaml")
    # The examples' pools are not on loopback.
    (tmp_path / "touchline.toml").write_text("")
    [container] = of_kind(objects, "StatefulSet")[0]["spec"]["template"]["spec"]["containers"]
    env["KUBECONFIG"] = kubernetes.kubeconfig(kubernetes.token)
    with started([PROGRAM, *map(here, container["args"][1:])], env=env) as replica:
        scheme = container["readinessProbe"]["httpGet"]["scheme"].lower()
        assert replica.stdout.readline().startswith(f"{scheme}://127.0.0.1:")
        [lease] = kubernetes.leases("touchline")
        assert (
            lease["metadata"]["annotations"]["touchline/url"]
            == f"{scheme}://touchline-0.touchline-peers.touchline.svc:7420"
        )
    assert kubernetes.leases("touchline") == []


def test_the_compose_file_and_the_image_fit_the_program():
    command = [tool("docker-compose"), "-f", ROOT / "deploy/compose.yaml", "config", "--format", "json"]
    services = json.loads(subprocess.check_output(command, env={**os.environ, "TOUCHLINE_TOKEN": "a-token"}))[
        "services"
    ]
    dockerfile = (ROOT / "deploy/Dockerfile").read_text()
    default = json.loads(re.search("^CMD (.*)", dockerfile, re.MULTILINE)[1])
    for program, *arguments in [default, *(each["command"] for each in services.values())]:
        assert "Usage:" in run([PROGRAM.with_name(program), *arguments, "--help"])
    assert "is sound" in run([PROGRAM, "config", "check", "--config", ROOT / "deploy/touchline.toml"])
    version = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
    assert run([PROGRAM, "--version"]).split() == ["touchline", version] == services["gateway"]["image"].split(":")
