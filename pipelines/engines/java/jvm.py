"""How Java is found and started, and the settings that local and standalone engines share."""

import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from pipelines.engines.loopback import HOST
from transforms.errors import UserError

_OPENED_PACKAGES = (
    "java.io java.lang java.lang.invoke java.lang.reflect java.net java.nio java.text java.time java.util "
    "java.util.concurrent java.util.concurrent.atomic java.util.concurrent.locks sun.nio.ch"
)

JVM_FLAGS = (
    # Both engines serialize by reflection, which Java forbids in packages that are not opened.
    *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in _OPENED_PACKAGES.split()),
    # The network library loads native code, which Java otherwise warns about.
    "--enable-native-access=ALL-UNNAMED",
    # The JVM only moves bytes, so its optimizing compiler would take cores from the Python workers for nothing.
    "-XX:TieredStopAtLevel=1",
    # Large elements keep touching fresh memory, and huge pages save most of the faults.
    *(["-XX:+UseTransparentHugePages"] if sys.platform == "linux" else []),
)

FLINK_LOOPBACK_SETTINGS = {
    "jobmanager.bind-host": HOST,
    "jobmanager.rpc.address": HOST,
    "taskmanager.bind-host": HOST,
    "taskmanager.host": HOST,
    "rest.bind-address": HOST,
    "rest.address": HOST,
}

SPARK_LOOPBACK_VARIABLES = {"SPARK_LOCAL_IP": HOST, "SPARK_LOCAL_HOSTNAME": HOST}


def find_java(launcher: str = "java") -> str:
    on_path = shutil.which(launcher)
    home = os.environ.get("JAVA_HOME")
    java = on_path or (home and shutil.which(launcher, path=os.path.join(home, "bin")))
    if not java:
        raise UserError(f"Flink and Spark need Java, and {launcher} was not found. Install Java 25, or set JAVA_HOME.")
    return java


def flink_memory(slots: int, nodes: int = 1) -> dict[str, object]:
    """Memory for each of the TaskManagers that share this machine."""
    machine_mib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20
    # Every shuffle has a buffer for each pair of slots.
    network = f"{128 + slots * slots}m"
    return {
        # Each sort of the graph gets an equal share, which must hold the largest element. Unused pages cost little.
        "taskmanager.memory.managed.size": f"{min(machine_mib // 3 // nodes, 4096 * slots)}m",
        "taskmanager.memory.network.min": network,
        "taskmanager.memory.network.max": network,
        # Each output of each running step reserves these. At the default of 512, a few side inputs take them all.
        "taskmanager.network.sort-shuffle.min-buffers": 16,
    }


def as_properties(settings: Mapping[str, object]) -> list[str]:
    return [f"-D{name}={value}" for name, value in settings.items()]


def write_flink_settings(folder: Path, settings: Mapping[str, object]) -> None:
    lines = (f"{name}: {value}\n" for name, value in settings.items())
    (folder / "flink-conf.yaml").write_text("".join(lines))
