"""What acceptance tests import. The fixtures are in conftest.py, and docs/lab.md shows both."""

import pytest

from testlab import Host, Lab, LabError, wait_until

from .cluster import Cluster, install_by_hand, leftovers
from .command import Command
from .hcl import hcl
from .hosts import HostFactory
from .results import Diagnostic, Plan, Result
from .workspace import Workspace, WorkspaceFactory

# Marks for a scenario that is too long to run under both CLIs.
terraform_only = pytest.mark.parametrize("cli", ["terraform"], indirect=True)
tofu_only = pytest.mark.parametrize("cli", ["tofu"], indirect=True)

__all__ = [
    "Cluster",
    "Command",
    "Diagnostic",
    "Host",
    "HostFactory",
    "Lab",
    "LabError",
    "Plan",
    "Result",
    "Workspace",
    "WorkspaceFactory",
    "hcl",
    "install_by_hand",
    "leftovers",
    "terraform_only",
    "tofu_only",
    "wait_until",
]
