import subprocess

import pytest

from pipelines.engines.java import jvm
from pipelines.engines.java.loopback_agent import agent_flag

pytestmark = pytest.mark.engines

# It prints the address that a server would listen on, and opens none.
PROGRAM = """
class Wildcard {
  public static void main(String[] arguments) { System.out.print(new java.net.InetSocketAddress(0).getAddress()); }
}
"""


def java(*arguments):
    return subprocess.run([jvm.find_java(), *arguments], capture_output=True, text=True)


def test_the_agent_needs_no_compiler_and_stops_a_java_that_it_cannot_hold(tmp_path):
    (tmp_path / "Wildcard.java").write_text(PROGRAM)
    assert java("--module", "jdk.compiler/com.sun.tools.javac.Main", tmp_path / "Wildcard.java").returncode == 0
    runtime, program = "--limit-modules=java.base,java.instrument", ("-cp", tmp_path, "Wildcard")
    assert "127.0.0.1" not in java(runtime, *program).stdout
    assert java(runtime, *jvm.JVM_FLAGS, agent_flag(tmp_path), *program).stdout == "localhost/127.0.0.1"

    with_fields_closed = java(runtime, "-XX:-CreateCoredumpOnCrash", agent_flag(tmp_path), *program)
    assert with_fields_closed.returncode != 0
    assert "0.0.0.0" not in with_fields_closed.stdout
