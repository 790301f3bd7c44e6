"""Timing one row: fastci and a peer take turns in one process."""

import gc
import importlib.metadata

from benchmarks.peers.row import Skipped
from benchmarks.timing import take_turns


def compare(row, repeats, floors_only=False):
    """Yield a record for each of the row's peers."""
    try:
        ours = row.prepare()
    except Skipped as reason:
        yield {"row": row.name, "peer": "", "skipped": str(reason)}
        return
    answer = ours()  # Compiles.
    for peer in row.peers:
        if peer.floor is not None or not floors_only:
            yield {"row": row.name, "peer": peer.package, **_beside(ours, answer, peer, repeats)}


def _version(package):
    """CuPy's distributions are named for a version of CUDA."""
    names = importlib.metadata.packages_distributions().get("cupy", []) if package == "cupy" else []
    return importlib.metadata.version(names[0] if names else package)


def _beside(ours, answer, peer, repeats):
    try:
        version = _version(peer.package)
        theirs = peer.prepare()
    except importlib.metadata.PackageNotFoundError:
        return {"skipped": f"{peer.package} is not installed"}
    except Skipped as reason:
        return {"skipped": str(reason)}
    peer.check(answer, theirs())
    gc.freeze()  # Or else either side might be charged for collections that visit all other rows' objects.
    gc.collect()
    our_time, their_time = take_turns([ours, theirs], repeats)
    gc.unfreeze()
    return {
        "version": version,
        "seconds": our_time,
        "peer_seconds": their_time / peer.share,
        "ratio": their_time / peer.share / our_time,
        "floor": peer.floor,
        "note": peer.note,
    }
