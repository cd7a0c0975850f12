"""Lays out a conda channel and a Python index as plain files, for tests that have no network.

usage: mirror.py conda FOLDER < the JSON of `micromamba create --dry-run`
       mirror.py index FOLDER   (lists the files in FOLDER/files)
"""

import hashlib
import json
import re
import sys
import urllib.request
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

# firepot takes no interpreter that was uploaded after a fixed day.
UPLOADED = 1_700_000_000_000
FIELDS = ("name", "version", "build", "build_number", "depends", "constrains", "subdir", "sha256")


def add_to_channel(channel: Path, records: list[dict[str, Any]]) -> None:
    def fetch(record: dict[str, Any]) -> None:
        path = channel / record["subdir"] / record["fn"]
        path.parent.mkdir(parents=True, exist_ok=True)
        urllib.request.urlretrieve(record["url"], path)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(fetch, records))
    for record in records:
        path = channel / record["subdir"] / "repodata.json"
        index = json.loads(path.read_text()) if path.exists() else {}
        index["info"] = {"subdir": record["subdir"]}
        entry = {field: record[field] for field in FIELDS if record.get(field) is not None}
        kind = "packages.conda" if record["fn"].endswith(".conda") else "packages"
        index.setdefault(kind, {})[record["fn"]] = entry | {"timestamp": UPLOADED}
        path.write_text(json.dumps(index))


def write_index(folder: Path) -> None:
    links: dict[str, list[str]] = defaultdict(list)
    for path in sorted((folder / "files").iterdir()):
        name = re.sub(r"[_.]", "-", re.split(r"-\d", path.name)[0]).lower()
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        links[name].append(f'<a href="../../files/{path.name}#sha256={digest}">{path.name}</a>')
    for name, anchors in links.items():
        page = folder / "simple" / name / "index.html"
        page.parent.mkdir(parents=True, exist_ok=True)
        page.write_text("\n".join(anchors))


if sys.argv[1] == "conda":
    add_to_channel(Path(sys.argv[2]), json.load(sys.stdin)["actions"]["LINK"])
else:
    write_index(Path(sys.argv[2]))
