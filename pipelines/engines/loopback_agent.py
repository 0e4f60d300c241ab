"""A Java agent that keeps a JVM's servers on loopback.

Beam's Java servers take a host name, but listen on every interface whatever it is. They ask for no password, and the
job server runs any code that it is sent. No setting changes this, so the agent redefines the JVM's wildcard address.
"""

import hashlib
import logging
import subprocess
import tempfile
import zipfile
from pathlib import Path

from apache_beam.utils.subprocess_server import JavaJarServer

_SOURCE = """\
import java.lang.reflect.Field;
import java.net.InetAddress;

public class LoopbackAgent {
  public static void premain(String arguments) {
    try {
      Field addressesField = InetAddress.class.getDeclaredField("impl");
      addressesField.setAccessible(true);
      Object addresses = addressesField.get(null);
      Field wildcard = addresses.getClass().getDeclaredField("anyLocalAddress");
      wildcard.setAccessible(true);
      wildcard.set(addresses, InetAddress.getLoopbackAddress());
    } catch (ReflectiveOperationException error) {
      throw new IllegalStateException("This Java cannot be kept on loopback. Use Java 17.", error);
    }
  }
}
"""


def agent_flags(java: str, cache: str | None = None) -> list[str]:
    """The JVM flags that load the agent, which is compiled on first use. They need `java.net` opened."""
    digest = hashlib.sha256(_SOURCE.encode()).hexdigest()[:12]
    jar = Path(cache or JavaJarServer.JAR_CACHE, f"loopback-agent-{digest}.jar").absolute()
    try:
        if not jar.exists():
            _build(java, jar)
    except (OSError, subprocess.CalledProcessError):
        logging.getLogger(__name__).warning(
            "Beam's Java servers will listen on every interface. To keep them on loopback, install a JDK and make %s "
            "writable.",
            jar.parent,
        )
        return []
    return [f"-javaagent:{jar}"]


def _build(java: str, jar: Path) -> None:
    jar.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=jar.parent) as scratch:
        source, draft = Path(scratch, "LoopbackAgent.java"), Path(scratch, jar.name)
        source.write_text(_SOURCE)
        # Many runtimes hold the compiler's module but no javac command.
        javac = [java, "--module", "jdk.compiler/com.sun.tools.javac.Main", "-source", "11", "-target", "11"]
        subprocess.run([*javac, source], check=True, capture_output=True)
        with zipfile.ZipFile(draft, "w") as archive:
            archive.writestr("META-INF/MANIFEST.MF", "Manifest-Version: 1.0\nPremain-Class: LoopbackAgent\n")
            archive.write(source.with_suffix(".class"), "LoopbackAgent.class")
        draft.replace(jar)
