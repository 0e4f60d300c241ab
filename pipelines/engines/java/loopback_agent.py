"""A Java agent that keeps a JVM's servers on loopback.

Beam's Java servers take a host name, but listen on every interface whatever it is. They ask for no password, and the
job server runs any code that it is sent. No setting changes this, so the agent redefines the JVM's wildcard address:

    public class LoopbackAgent {
      public static void premain(String arguments) throws Exception {
        Field impl = InetAddress.class.getDeclaredField("impl");
        impl.setAccessible(true);
        Object addresses = impl.get(null);
        Field wildcard = addresses.getClass().getDeclaredField("anyLocalAddress");
        wildcard.setAccessible(true);
        wildcard.set(addresses, InetAddress.getLoopbackAddress());
      }
    }

A plain Java runtime has no compiler, so this module writes the class file itself, in the format of chapter 4 of the JVM
specification. On a Java that lacks those fields the agent throws, and the JVM then refuses to start.
"""

import struct
import zipfile
from pathlib import Path

_NAME = "LoopbackAgent"
_JAVA_8, _PUBLIC, _STATIC = 52, 0x1, 0x8
# The kinds of constant.
_TEXT, _CLASS, _STRING, _METHOD, _NAME_AND_TYPE = 1, 7, 8, 10, 12
# The instructions, under their names in the specification.
_ACONST_NULL, _ICONST_1, _LDC_W, _ALOAD_0, _ASTORE_0, _DUP = b"\x01", b"\x04", b"\x13", b"\x2a", b"\x4b", b"\x59"
_RETURN, _INVOKEVIRTUAL, _INVOKESTATIC = b"\xb1", b"\xb6", b"\xb8"

_OBJECT, _FIELD, _ADDRESS = "java/lang/Object", "java/lang/reflect/Field", "java/net/InetAddress"


def agent_flag(folder: Path) -> str:
    """Writes the agent into `folder`, and returns the JVM flag that loads it. It needs `java.net` opened."""
    jar = folder.absolute() / "loopback-agent.jar"
    with zipfile.ZipFile(jar, "w") as archive:
        archive.writestr("META-INF/MANIFEST.MF", f"Manifest-Version: 1.0\nPremain-Class: {_NAME}\n")
        archive.writestr(f"{_NAME}.class", _class_file())
    return f"-javaagent:{jar}"


class _Constants:
    """A class file's constant pool. Each method adds a constant, and returns its index as two bytes."""

    def __init__(self) -> None:
        self.entries: list[bytes] = []

    def add(self, kind: int, content: bytes) -> bytes:
        self.entries.append(bytes([kind]) + content)
        return _shorts(len(self.entries))

    def text(self, text: str) -> bytes:
        return self.add(_TEXT, _shorts(len(text)) + text.encode())

    def type(self, name: str) -> bytes:
        return self.add(_CLASS, self.text(name))

    def method(self, owner: str, name: str, signature: str) -> bytes:
        return self.add(_METHOD, self.type(owner) + self.add(_NAME_AND_TYPE, self.text(name) + self.text(signature)))


def _premain(constants: _Constants) -> bytes:
    def call(owner: str, name: str, signature: str) -> bytes:
        return _INVOKEVIRTUAL + constants.method(owner, name, signature)

    def opened_field(name: str) -> bytes:
        """Replaces the class on top of the stack with its field."""
        found = call("java/lang/Class", "getDeclaredField", f"(Ljava/lang/String;)L{_FIELD};")
        opened = _DUP + _ICONST_1 + call(_FIELD, "setAccessible", "(Z)V")
        return _LDC_W + constants.add(_STRING, constants.text(name)) + found + opened

    impl = _LDC_W + constants.type(_ADDRESS) + opened_field("impl")
    keep_addresses = impl + _ACONST_NULL + call(_FIELD, "get", f"(L{_OBJECT};)L{_OBJECT};") + _ASTORE_0
    wildcard = _ALOAD_0 + call(_OBJECT, "getClass", "()Ljava/lang/Class;") + opened_field("anyLocalAddress")
    loopback = _INVOKESTATIC + constants.method(_ADDRESS, "getLoopbackAddress", f"()L{_ADDRESS};")
    set_wildcard = wildcard + _ALOAD_0 + loopback + call(_FIELD, "set", f"(L{_OBJECT};L{_OBJECT};)V")
    return keep_addresses + set_wildcard + _RETURN


def _class_file() -> bytes:
    constants, none, one = _Constants(), _shorts(0), _shorts(1)
    stack_depth, variables, handlers, attributes = 3, 1, none, none
    code = _shorts(stack_depth, variables) + _sized(_premain(constants)) + handlers + attributes
    method = _shorts(_PUBLIC | _STATIC) + constants.text("premain") + constants.text("(Ljava/lang/String;)V")
    method += one + constants.text("Code") + _sized(code)
    interfaces, fields, methods = none, none, one + method
    body = _shorts(_PUBLIC) + constants.type(_NAME) + constants.type(_OBJECT) + interfaces + fields + methods
    header = b"\xca\xfe\xba\xbe" + _shorts(0, _JAVA_8, len(constants.entries) + 1)
    return header + b"".join(constants.entries) + body + attributes


def _shorts(*numbers: int) -> bytes:
    return struct.pack(f">{len(numbers)}H", *numbers)


def _sized(content: bytes) -> bytes:
    return len(content).to_bytes(4) + content
