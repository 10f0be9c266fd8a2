"""The built packages, installed as a user would: in a folder outside the checkout, and with none of it on any path."""

import os
import sys
import sysconfig
import venv
from dataclasses import dataclass
from pathlib import Path

import pytest
from rig import ROOT, run

BUILD = {"TOUCHLINE_PROFILE": "dev", "PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0", "npm_config_offline": "true"}
# What runs an exported test, by the name of its file.
COMMANDS = {"test_exported.py": ["python", "-m", "pytest"], "exported.mjs": ["node", "--test"]}


@dataclass
class Project:
    folder: Path

    @classmethod
    def empty(cls, folder):
        venv.create(folder / "venv", with_pip=True)
        (folder / "package.json").write_text("{}")
        return cls(folder)

    def run(self, *command, **variables):
        path = os.pathsep.join(map(str, [self.folder / "venv/bin", *variables.pop("path", []), os.environ["PATH"]]))
        return run(command, cwd=self.folder, env={**os.environ, **BUILD, "PATH": path, **variables}, timeout=600)

    def lend_python_tools(self):
        """pytest and hatchling, without a download. Nested .pth files are not read, so our own `touchline` stays out."""
        [packages] = self.folder.glob("venv/lib/*/site-packages")
        (packages / "tools.pth").write_text(sysconfig.get_path("purelib"))

    def lend_node_tools(self):
        for name in ("vitest", "typescript", "@types"):
            (self.folder / "node_modules" / name).symlink_to(ROOT / "node_modules" / name)


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    built, env = tmp_path_factory.mktemp("built"), {**os.environ, **BUILD}
    run([sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", built, ROOT / "sdk-python"], env=env)
    run(["npm", "pack", "--pack-destination", built], cwd=ROOT, env=env)
    project = Project.empty(tmp_path_factory.mktemp("a project"))
    project.run("pip", "install", *built.glob("*.whl"))
    project.run("npm", "install", "--no-audit", *built.glob("*.tgz"))
    project.run("python", "-c", "import touchline.aio")
    project.lend_python_tools()
    project.lend_node_tools()
    return project
