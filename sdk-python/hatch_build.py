"""Builds the native module and both programs in one run of cargo, and puts them in the wheel."""

import json
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

MODULE = "touchline/_native.pyd" if sys.platform == "win32" else "touchline/_native.abi3.so"


class CargoHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if self.target_name != "wheel":
            raise SystemExit("Touchline needs its whole repository to build, so it has no sdist; use `pip wheel`")
        built = build(Path(self.root).parent)
        if version == "editable":
            link = Path(self.root, "src", MODULE)
            link.unlink(missing_ok=True)
            link.symlink_to(built["touchline_python"])
        else:
            notices = Path(built["touchline-generator"]).with_name("NOTICE-CRATES")
            notices.write_bytes(subprocess.check_output([built["touchline-generator"], "--notices"]))
            build_data["extra_metadata"][str(notices)] = notices.name
            build_data["force_include"][built["touchline_python"]] = MODULE
        build_data["shared_scripts"].update(
            {built[name]: Path(built[name]).name for name in ("touchline", "touchline-mcp")}
        )
        build_data.update(pure_python=False, tag=f"cp310-abi3-{platform_tag()}")


def build(workspace: Path) -> dict[str, str]:
    """The files that cargo made, by the names of their targets."""
    cargo = shutil.which("cargo") or shutil.which("cargo", path=Path.home() / ".cargo/bin")
    if not cargo:
        raise SystemExit("building Touchline needs Rust; install it from https://rustup.rs")
    # All of it, so that this shares its artifacts with every other build in the checkout.
    command = [cargo, "build", "--workspace", "--locked", "--message-format=json-render-diagnostics"]
    command += ["--profile", os.environ.get("TOUCHLINE_PROFILE", "release")]
    output = subprocess.run(command, cwd=workspace, check=True, stdout=subprocess.PIPE).stdout
    artifacts = [message for message in map(json.loads, output.splitlines()) if message.get("filenames")]
    return {each["target"]["name"]: each["executable"] or each["filenames"][0] for each in artifacts}


def platform_tag() -> str:
    # Python on a Mac may be built for two processors, and cargo builds for one.
    name = f"macosx-11.0-{platform.machine()}" if sys.platform == "darwin" else sysconfig.get_platform()
    return name.replace("-", "_").replace(".", "_")
