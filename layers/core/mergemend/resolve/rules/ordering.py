"""Merging two edited copies of an ordered collection of keyed items."""

import heapq
from collections.abc import Callable, Mapping
from typing import TypeVar

Item = TypeVar("Item")


class Clash(Exception):
    """The two sides' changes meet."""


def merge_items(
    ancestor: Mapping[bytes, Item],
    head: Mapping[bytes, Item],
    base: Mapping[bytes, Item],
    both: Callable[[bytes, Item | None, Item, Item], Item],
) -> dict[bytes, Item]:
    """`both` is asked about an item that the two sides changed or added in different ways."""
    merged = {}
    for key in _order(ancestor, head, base):
        old, one, other = ancestor.get(key), head.get(key), base.get(key)
        if one == other or other == old:
            item = one
        elif one == old:
            item = other
        elif one is None or other is None:
            raise Clash
        else:
            item = both(key, old, one, other)
        if item is not None:
            merged[key] = item
    return merged


def _order(ancestor: Mapping[bytes, Item], head: Mapping[bytes, Item], base: Mapping[bytes, Item]) -> list[bytes]:
    """Each new key stays behind the shared key that it followed. Two sorted runs at one place stay sorted."""
    shared = [[key for key in side if key in head and key in base] for side in (head, base)]
    if shared[0] != shared[1]:
        before = [key for key in ancestor if key in head and key in base]
        unmoved = [[key for key in side if key in ancestor] == before for side in shared]
        if not any(unmoved):
            raise Clash
        shared[0] = shared[1] if unmoved[0] else shared[0]
    runs: dict[bytes | None, tuple[list[bytes], list[bytes]]] = {key: ([], []) for key in [None, *shared[0]]}
    for n, side in enumerate((head, base)):
        anchor = None
        for key in side:
            if key in runs:
                anchor = key
            else:
                runs[anchor][n].append(key)
    order = []
    for anchor, pair in runs.items():
        # What the base put in the place of a key comes before what the head added after that key.
        in_turn = pair[::-1] if pair[0] and pair[0][0] in ancestor else pair
        is_sorted = all(run == sorted(run, key=_rank) for run in pair)
        order += [] if anchor is None else [anchor]
        order += heapq.merge(*pair, key=_rank) if is_sorted else [*in_turn[0], *in_turn[1]]
    return order


def _rank(key: bytes) -> bytes:
    return key.lower().replace(b'"', b"").replace(b"'", b"")
