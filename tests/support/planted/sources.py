"""The files to plant conflicts in, cut down to a size that is quick to parse and to read."""

import re
from dataclasses import dataclass
from pathlib import Path

from support.planted.formats import Format, format_of
from support.planted.meaning import is_valid
from support.planted.reading import read
from support.planted.units import Unit

MOST_LINES = 150
_RELEASE = re.compile(r"(?im)^(#+ ).*(?:\d\.\d|unreleased).*|^.*(?:\d\.\d|unreleased).*\n([=~-])\2+$")


@dataclass(frozen=True)
class Source:
    name: str
    origin: str
    form: Format
    text: str
    tree: Unit
    is_seed: bool = False


def seeds():
    found = []
    for path in sorted((Path(__file__).parent / "seeds").glob("*.sample")):
        form, text = format_of(path.stem), path.read_text()
        found.append(Source(path.stem, path.name, form, text, read(form, text), is_seed=True))
    return found


def text_of(form, tree):
    text = tree.render()
    if form.syntax != "json":
        return text
    # In JSON a line's comma depends on what follows it.
    return re.sub(r"(?<=[^\[{\s])(?=\s*\n\s*[^\]}\s])", ",", re.sub(r",(?=\s*\n)", "", text))


def excerpt(name, origin, content, chance):
    """Some whole units of a real file, or None if that does not give a valid text."""
    form = format_of(name)
    try:
        text = content.decode().removeprefix("\ufeff").replace("\r\n", "\n").rstrip("\n") + "\n"
        if "\r" in text or "\0" in text or "\f" in text:
            return None
        text = text_of(form, _cut(read(form, text), MOST_LINES * 2 // 3, chance))
        if form.is_changelog:
            text = _RELEASE.sub(_as_unreleased, text, count=1)
        if not 4 < text.count("\n") <= MOST_LINES or not is_valid(form, text):
            return None
        return Source(name, origin, form, text, read(form, text))
    except (UnicodeDecodeError, RecursionError):
        return None


def _as_unreleased(heading):
    return f"{heading[1]}Unreleased" if heading[1] else "Unreleased\n" + heading[2] * len("Unreleased")


def _cut(unit, room, chance):
    """The unit with its own lines, a few imports, and a run of its other parts."""
    parts = [part for part in unit.parts() if part.kind != "import"]
    if _size(unit) <= room or not parts:
        return unit
    kept = {part.id: part for part in [part for part in unit.parts() if part.kind == "import"][:8]}
    if re.match(r"\s*(package|import|<\?php|version)\b", parts[0].render()):
        kept[parts[0].id] = _cut(parts[0], 10, chance)
    for part in parts[chance.randrange(max(len(parts) - 3, 1)) :]:
        kept[part.id] = _cut(part, max(room * 2 // 3, 10), chance)
        room -= _size(kept[part.id])
        if room <= 0:
            break
    children = [kept.get(child.id, child) for child in unit.children if child.is_line or child.id in kept]
    return unit.holding(children)


def _size(unit):
    return unit.render().count("\n")
