"""A real Ray cluster of two nodes on loopback, and its fixture `cluster`. As a program, this file is the cluster."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory

import pytest

# Ray reads these when it is imported, whichever test does that first.
os.environ |= {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "nowhere",  # or else it reports that reporting is off
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # keeps every server on loopback
}


@dataclass
class Nodes:
    process: subprocess.Popen
    address: str

    def kill_the_second(self):
        print(file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "killed\n"


@pytest.fixture(scope="module")
def cluster(home):
    """The nodes start in another folder, with another home, as other machines would."""
    from huggingface_hub.constants import HF_HOME

    # Ray's sockets need a shorter path than pytest's folders have.
    with pytest.MonkeyPatch.context() as patch, TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        environment = {"RAY_TMPDIR": folder, "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": token_hex()}
        for name, value in environment.items():
            patch.setenv(name, value)
        # Without this file the head asks cloud providers' metadata servers where it is, even with reporting off.
        Path(folder, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        there = os.environ | {"HOME": folder, "HF_HOME": HF_HOME, "RECGRAPH_HOME": f"{folder}/unshared"}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, "-P", __file__], cwd=folder, env=there, **pipes) as process:
            address = process.stdout.readline().strip()
            assert address.startswith("127.0.0.1:")
            yield Nodes(process, address)


def main():
    from ray.cluster_utils import Cluster

    size = {"num_cpus": 1, "object_store_memory": 100_000_000}
    nodes = Cluster(initialize_head=True, head_node_args=size | {"include_dashboard": False})
    second = nodes.add_node(**size)
    print(nodes.address, flush=True)
    for _ in sys.stdin:
        nodes.remove_node(second, allow_graceful=False)
        print("killed", flush=True)
    nodes.shutdown()


if __name__ == "__main__":
    main()
