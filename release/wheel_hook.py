"""Puts the binary into the wheel: the one that IMPALA_WHEEL_BINARY names, or one that Go builds."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# By GOOS, GOARCH and CGO_ENABLED. A static binary needs no libc, the GPU's needs the glibc of
# mk/dist.mk, and Go 1.26 needs macOS 12.
PLATFORM_TAGS = {
    "linux amd64 0": "manylinux_2_17_x86_64.manylinux2014_x86_64.musllinux_1_1_x86_64",
    "linux amd64 1": "manylinux_2_17_x86_64.manylinux2014_x86_64",
    "linux arm64 0": "manylinux_2_17_aarch64.manylinux2014_aarch64.musllinux_1_1_aarch64",
    "darwin amd64 0": "macosx_12_0_x86_64",
    "darwin arm64 0": "macosx_12_0_arm64",
}


class BinaryHook(BuildHookInterface):  # type: ignore[type-arg, unused-ignore]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if shutil.which("go") is None:
            raise SystemExit(
                "impala is built with Go, and PATH has none: "
                "install it from https://go.dev/dl/, or install one of impala's wheels"
            )
        self.scratch = TemporaryDirectory()
        if version == "editable":
            self.build(Path(self.root, "python", "impala", "bin"))
            return
        scratch = Path(self.scratch.name)
        binary = os.environ.get("IMPALA_WHEEL_BINARY") or self.build(scratch)
        notices = scratch / "THIRD_PARTY.txt"
        notices.write_bytes(self.run("bash", "release/notices", binary))

        build_data["tag"] = f"py3-none-{self.platform_tag(binary)}"
        build_data["pure_python"] = False
        build_data["force_include"][binary] = "impala/bin/impala"
        build_data["extra_metadata"][str(notices)] = notices.name

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()

    def build(self, folder: Path) -> str:
        binary = str(folder / "impala")
        flags = ["-trimpath", "-ldflags=-s -w -buildid=", "-o", binary]
        self.run("env", "CGO_ENABLED=0", "go", "build", *flags, "./cmd/impala")
        return binary

    def platform_tag(self, binary: str) -> str:
        description = self.run("go", "version", "-m", binary).decode()
        settings = dict(re.findall(r"\tbuild\t(\w+)=(.*)", description))
        platform = "{GOOS} {GOARCH} {CGO_ENABLED}".format_map(settings)
        if platform not in PLATFORM_TAGS:
            raise SystemExit("impala has no wheel for {GOOS}/{GOARCH}".format_map(settings))
        return PLATFORM_TAGS[platform]

    def run(self, *command: str) -> bytes:
        return subprocess.check_output(command, cwd=self.root)
