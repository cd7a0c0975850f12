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

MAGIC: bytes = _frozen_importlib_external.MAGIC_NUMBER
UNCHECKED_HASH = (1).to_bytes(4, "little")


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
        out.write(MAGIC + UNCHECKED_HASH + digest + marshal.dumps(code))


gc.disable()
for path in sys.stdin.read().split("\0"):
    write_byte_code(path, sys.argv[1])
