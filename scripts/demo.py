"""Builds the quickstart example on lab hosts, shows the cluster and destroys it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from testlab import Lab, LabError
from testlab.paths import REPOSITORY, provider_binary, tool
from testlab.releases import real_release

CONTEXT = "k3s-quickstart"
STEP_TIMEOUT = 1200
STANDIN_NOTICE = (
    "The K3s on these hosts is a stand-in: a script that behaves like K3s and runs upstream etcd,\n"
    "Kubernetes and containerd. Terraform, the provider, SSH and systemd are the real thing."
)


class Demo:
    """Runs programs with a scratch HOME and kubeconfig, so the user's own are never touched."""

    def __init__(self, home: Path) -> None:
        self.root = home / "quickstart"
        self.kubeconfig = home / "kubeconfig"
        self.environment = {
            "HOME": str(home),
            "KUBECONFIG": str(self.kubeconfig),
            "PATH": f"{tool('bin')}{os.pathsep}{os.environ['PATH']}",
            "CHECKPOINT_DISABLE": "1",
            "TF_IN_AUTOMATION": "1",
            "TF_INPUT": "0",
        }
        # Only the configuration: the example's folder may hold the state of a real cluster.
        self.root.mkdir()
        for file in (REPOSITORY / "examples/quickstart").glob("*.tf"):
            shutil.copy(file, self.root)

    def run(self, *command: str) -> None:
        print(f"\n$ {' '.join(command)}", flush=True)
        subprocess.run(
            command, cwd=self.root, env=self.environment, check=True, timeout=STEP_TIMEOUT
        )

    def kubectl(self, *arguments: str) -> None:
        self.run("kubectl", "--context", CONTEXT, *arguments)

    def point_at(self, lab: Lab) -> None:
        server, *agents = lab.hosts
        variables = {
            "servers": {server.hostname: server.address},
            "agents": {agent.hostname: agent.address for agent in agents},
            "release": lab.releases[-1],
            "ssh_config_file": str(lab.ssh_config),
            "installer_url": lab.installer_url,
            "base_url": lab.base_url,
            "kubeconfig_path": str(self.kubeconfig),
        }
        (self.root / "terraform.tfvars.json").write_text(json.dumps(variables))

    def show_cluster(self) -> None:
        image = "busybox:stable" if real_release() else "localhost/busybox:1"
        greeting = "echo Hello from a pod; trap exit TERM; sleep 3600 & wait"
        # A new cluster refuses pods until their service account exists.
        self.kubectl("wait", "--for=create", "serviceaccount/default", "--timeout=2m")
        self.kubectl("run", "hello", f"--image={image}", "--", "sh", "-c", greeting)
        self.kubectl("wait", "--for=condition=Ready", "pod/hello", "--timeout=3m")
        self.kubectl("get", "nodes")
        self.kubectl("get", "pods", "-o", "wide")
        # A pod that no controller owns would have nowhere to go when its node is drained.
        self.kubectl("delete", "pod/hello")


def perform(demo: Demo) -> None:
    demo.run(str(provider_binary()), "install")
    demo.run("terraform", "init")
    print("\nStarting three lab hosts in Docker.", flush=True)
    lab = Lab.up(f"demo-{os.getpid()}", 3)
    try:
        demo.point_at(lab)
        demo.run("terraform", "apply", "-auto-approve")
        demo.show_cluster()
        demo.run("terraform", "destroy", "-auto-approve")
    finally:
        Lab.down(lab.name)


def main() -> int:
    # Being terminated cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    notice = f"The hosts install K3s {real_release()}." if real_release() else STANDIN_NOTICE
    print(notice)
    try:
        with tempfile.TemporaryDirectory(prefix="k3s-demo-") as home:
            perform(Demo(Path(home)))
    except (LabError, subprocess.SubprocessError) as error:
        print(f"\nThe demo failed: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    print(f"\nThe cluster and its hosts are gone.\n{notice}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
