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
    both: Callable[[Item | None, Item, Item], Item],
) -> dict[bytes, Item]:
    """The items with both sides' changes. Raises Clash where one side deleted an item that the other changed.

    `both` is asked about an item that the two sides changed or added in different ways.
    """
    merged = {}
    for key in _order(ancestor, head, base):
        old, in_head, in_base = ancestor.get(key), head.get(key), base.get(key)
        if in_head == in_base or in_base == old:
            item = in_head
        elif in_head == old:
            item = in_base
        elif in_head is None or in_base is None:
            raise Clash
        else:
            item = both(old, in_head, in_base)
        if item is not None:
            merged[key] = item
    return merged


def _order(ancestor: Mapping[bytes, Item], head: Mapping[bytes, Item], base: Mapping[bytes, Item]) -> list[bytes]:
    """The keys of both sides in one order. One side's own key stays behind the shared key that it followed."""
    shared = _shared_order(ancestor, head, base)
    head_runs = _runs(head, shared)
    base_runs = _runs(base, shared)
    order = _join_runs(ancestor, head_runs[None], base_runs[None])
    for key in shared:
        order.append(key)
        order += _join_runs(ancestor, head_runs[key], base_runs[key])
    return order


def _shared_order(
    ancestor: Mapping[bytes, Item], head: Mapping[bytes, Item], base: Mapping[bytes, Item]
) -> list[bytes]:
    """The keys that both sides have, in the order of the side that moved any. Raises Clash if each moved its own."""
    in_head = [key for key in head if key in base]
    in_base = [key for key in base if key in head]
    if in_head == in_base:
        return in_head
    before = [key for key in ancestor if key in head and key in base]
    if [key for key in in_head if key in ancestor] == before:
        return in_base
    if [key for key in in_base if key in ancestor] == before:
        return in_head
    raise Clash


def _runs(side: Mapping[bytes, Item], shared: list[bytes]) -> dict[bytes | None, list[bytes]]:
    """The keys that only this side has, by the shared key that they follow. Those at the start follow None."""
    runs: dict[bytes | None, list[bytes]] = {key: [] for key in [None, *shared]}
    anchor = None
    for key in side:
        if key in runs:
            anchor = key
        else:
            runs[anchor].append(key)
    return runs


def _join_runs(ancestor: Mapping[bytes, Item], of_head: list[bytes], of_base: list[bytes]) -> list[bytes]:
    """The two sides' keys for one place, as one run. Two sorted runs stay sorted."""
    if all(run == sorted(run, key=_rank) for run in (of_head, of_base)):
        return list(heapq.merge(of_head, of_base, key=_rank))
    # What the base put in the place of a key comes before what the head added after that key.
    if of_head and of_head[0] in ancestor:
        return [*of_base, *of_head]
    return [*of_head, *of_base]


def _rank(key: bytes) -> bytes:
    return key.lower().replace(b'"', b"").replace(b"'", b"")
