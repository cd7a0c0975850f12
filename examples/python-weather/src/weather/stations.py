"""Looks stations up in the bundled table. This runs on the executors."""

import csv
from functools import cache
from pathlib import Path

DATA = Path(__file__).parent / "data"


def read_rows(name: str) -> list[dict[str, str]]:
    with (DATA / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@cache
def cities() -> dict[str, str]:
    return {row["station"]: row["city"] for row in read_rows("stations.csv")}


def city_of(station: str) -> str:
    return cities()[station]
