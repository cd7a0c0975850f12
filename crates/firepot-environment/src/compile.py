"""Writes byte code for the files named on stdin, at paths from the current folder.

It is never checked against its source, whose date each way of unpacking treats differently.
Only built-in modules are used, since what marshal writes can depend on what was imported before.
"""

import _frozen_importlib_external
import _imp
import gc
import marshal
import posix
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAGIC: bytes = _frozen_importlib_external.MAGIC_NUMBER
UNCHECKED_HASH = (1).to_bytes(4, "little")
# Before 3.11 a set is written in the order of its hashes, and that of None is its address.
HAS_UNSTEADY_SETS = (3, 8) <= sys.version_info < (3, 11)
SET_MARK = (StopIteration,) * 256
MARSHALLED_SET_MARK = b"S" * 256


def mark_sets(value: "Any", marked: "list[object]") -> "Any":
    """Turns each set whose order could vary into a sorted tuple that starts with the mark."""
    if isinstance(value, frozenset) and not all(isinstance(item, (str, int)) for item in value):
        marked.append(value)
        return SET_MARK + tuple(sorted(value, key=repr))
    if hasattr(value, "co_consts"):
        before = len(marked)
        constants = tuple(mark_sets(constant, marked) for constant in value.co_consts)
        return value.replace(co_consts=constants) if len(marked) > before else value
    return value


def steady_bytes(code: "Any") -> bytes:
    marked: list[object] = []
    steady = mark_sets(code, marked) if HAS_UNSTEADY_SETS else code
    if not marked:
        return marshal.dumps(code)
    *parts, rest = marshal.dumps(steady).split(MARSHALLED_SET_MARK)
    if len(parts) != len(marked):
        return marshal.dumps(code)  # a string looks like the mark
    out = b""
    for part in parts:
        # It ends with the tuple's type, whose top bit is a flag, and its length.
        kind, length = part[-5] & 0x80 | ord(">"), int.from_bytes(part[-4:], "little")
        out += part[:-5] + bytes([kind]) + (length - len(SET_MARK)).to_bytes(4, "little")
    return out + rest


def write_byte_code(path: str, place: str) -> None:
    with open(path, "rb") as file:
        source = file.read()
    try:
        code = compile(source, f"{place}/{path}", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return  # a template, or for another Python
    folder, _, name = path.rpartition("/")
    try:  # noqa: SIM105
        posix.mkdir(f"{folder}/__pycache__")
    except FileExistsError:
        pass
    digest = _imp.source_hash(int.from_bytes(MAGIC, "little"), source)
    with open(f"{folder}/__pycache__/{name[:-3]}.{sys.implementation.cache_tag}.pyc", "wb") as out:
        out.write(MAGIC + UNCHECKED_HASH + digest + steady_bytes(code))


gc.disable()
for path in sys.stdin.read().split("\0"):
    write_byte_code(path, sys.argv[1])
