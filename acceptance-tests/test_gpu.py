"""`gpu`, against a scripted nvidia-smi and a placeholder toolkit. No real GPU is involved."""

import json

from harness import leftovers, terraform_only, tofu_only
from harness.nodes import agent, errors_by_name, script, server

CONTAINERD = "/var/lib/rancher/k3s/agent/etc/containerd/config.toml"
RUNTIME = "nvidia-container-runtime"


def driver(host, *lines):
    script(
        host,
        "nvidia-smi",
        '[ "$*" = "--query-gpu=name --format=csv,noheader" ] || exit 2\n' + "\n".join(lines),
    )


@terraform_only
def test_gpu_nodes_get_the_runtime_and_labels(workspace, lab, new_hosts):
    main, fresh, later = new_hosts(3, light=True)
    driver(
        fresh,
        "echo 'a remark' >&2",
        *["echo 'NVIDIA A100-SXM4-80GB'"] * 2,
        "echo 'WARNING: infoROM is corrupted at gpu 0000:00:04.0'",
    )
    driver(later, "echo 'Orin (nvgpu)'")

    def apply(fresh_gpu, **later_arguments):
        workspace.write(
            server("main", main, lab)
            + agent("fresh", fresh, gpu=fresh_gpu)
            + agent("later", later, **later_arguments)
        )
        return workspace.apply()

    def labels(host):
        node = json.loads(main.run(f"k3s kubectl get node {host.hostname} -o json"))
        found = node["metadata"]["labels"]
        return [found.get(f"nvidia.com/gpu.{key}") for key in ("product", "count")]

    workspace.use_lab(lab)
    gpu = {"install_toolkit": True, "default_runtime": True}
    apply(gpu)
    assert labels(fresh) == ["NVIDIA-A100-SXM4-80GB", "2"]
    assert f"/usr/bin/{RUNTIME}" in fresh.read(CONTAINERD)
    assert 'default_runtime_name = "nvidia"' in fresh.read(CONTAINERD)
    assert not fresh.succeeds("grep -r nvidia /etc/apt")
    assert labels(later) == [None, None] and RUNTIME not in later.read(CONTAINERD)

    # A running node has to restart before containerd knows of a new runtime.
    script(later, RUNTIME, 'exec runc "$@"')
    apply(None, gpu={})
    assert labels(later) == ["Orin-nvgpu", "1"]
    assert RUNTIME in later.read(CONTAINERD) and not later.exists(f"/usr/bin/{RUNTIME}")
    assert labels(fresh) == [None, None]
    for host in (fresh, later):
        assert 'default_runtime_name = "runc"' in host.read(CONTAINERD)

    waiting = {"gpu": {"wait_for_allocatable": True}, "timeouts": {"update": "6s"}}
    assert "No GPU is allocatable yet" in apply(None, **waiting).warning_text

    # What a device plugin would have the kubelet report.
    offer = json.dumps(
        {"status": {key: {"nvidia.com/gpu": "1"} for key in ("capacity", "allocatable")}}
    )
    main.run(f"k3s kubectl patch node {later.hostname} --subresource status -p '{offer}'")
    result = apply(None, **waiting, labels={"a": "b"})
    assert result.actions == {"k3s_agent.later": "update"} and not result.warnings


@tofu_only
def test_a_host_that_cannot_use_its_gpu_is_told_why(workspace, lab, new_hosts):
    reasons = {
        "missing": "nvidia-smi is missing",
        "broken": "Driver/library version mismatch",
        "empty": "finds no GPU",
        "toolkit": "gpu.install_toolkit = true",
    }
    hosts = dict(zip(reasons, new_hosts(len(reasons), light=True), strict=True))
    driver(hosts["broken"], f"echo 'Failed to initialize NVML: {reasons['broken']}'; exit 18")
    driver(hosts["empty"], "true")
    # This driver comes with node_prep, so its absence beforehand must not be held against the host.
    install = "printf '#!/bin/sh\\necho Tesla T4' | install /dev/stdin /usr/bin/nvidia-smi"
    preps = {"toolkit": {"runcmd": [install]}}
    workspace.use_lab(lab)
    workspace.write(
        "".join(server(n, host, lab, gpu={}, node_prep=preps.get(n)) for n, host in hosts.items())
    )
    errors = errors_by_name(workspace.failing_apply())

    for name, reason in reasons.items():
        assert reason in errors[name]
        assert not hosts[name].exists("/usr/local/bin/k3s")
    assert leftovers(hosts["missing"]) == []
