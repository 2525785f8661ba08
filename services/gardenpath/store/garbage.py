"""What no name points at. Only for a store that nothing is writing to: a result is named after it is written."""

from gardenpath.store.objects import Objects
from gardenpath.store.records import read_record


def garbage(objects: Objects) -> list[str]:
    """Keys, with manifests before blobs: deleted in this order, no result is ever left without its blobs."""
    named = {record["result"] for key in objects.keys("names/") if (record := read_record(objects, key))}
    manifests, kept = [], set()
    for key in objects.keys("results/"):
        if _last_part(key).removesuffix(".json") not in named:
            manifests.append(key)
        elif manifest := read_record(objects, key):
            kept.update(manifest["blobs"].values())
    blobs = (key for key in objects.keys("blobs/") if _last_part(key) not in kept)
    return [*sorted(manifests), *sorted(blobs), *sorted(objects.unfinished())]


def _last_part(key: str) -> str:
    return key.rpartition("/")[2]
