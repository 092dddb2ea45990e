"""What it takes for two replies to agree. Anything looser than `exact` is named at the call."""

import re
from collections.abc import Callable

from rig.wire import Frame

Check = Callable[[Frame, Frame], bool]


def exact(ours: Frame, theirs: Frame) -> bool:
    return ours == theirs


def after(view: Callable[[Frame], object]) -> Check:
    """Equal once `view` has dropped what may differ."""
    return lambda ours, theirs: view(ours) == view(theirs)


def _sorted(frame: Frame) -> Frame:
    return frame._replace(items=tuple(sorted(frame.items)))


def _sorted_pairs(frame: Frame) -> Frame:
    pairs = sorted(frame.items[at : at + 2] for at in range(0, len(frame.items), 2))
    return frame._replace(items=tuple(item for pair in pairs for item in pair))


def _shape(frame: Frame) -> Frame:
    if frame.kind in "$=:,+":
        return Frame(frame.kind)
    return frame._replace(items=tuple(map(_shape, frame.items)))


unordered = after(_sorted)
unordered_pairs = after(_sorted_pairs)
# Types, counts and errors, but no values.
shape = after(_shape)
# The outermost type alone, for prose such as HELP.
kind = after(lambda frame: frame.kind)
# An error's first word; anything else exactly.
error_code = after(lambda frame: frame.text.split()[:1] if frame.kind == "-" else frame)


def _without_id_and_modules(frame: Frame) -> Frame:
    if frame.items[-2:-1] == (Frame("$", b"modules"),):
        return frame._replace(items=frame.items[:7] + frame.items[8:-1])
    return frame


# HELLO's reply but for the client's id and the modules; anything else exactly.
greeting = after(_without_id_and_modules)


def each(*checks: Check) -> Check:
    """An aggregate's items by one check each, as for EXEC; anything else exactly."""

    def check(ours: Frame, theirs: Frame) -> bool:
        if ours[:2] != theirs[:2] or len(ours.items) != len(checks):
            return ours == theirs
        return all(c(a, b) for c, a, b in zip(checks, ours.items, theirs.items, strict=True))

    return check


def within(bound: int) -> Check:
    """Positive integers may be `bound` apart, as times are, in arrays too. -1 and -2 stay exact."""

    def check(ours: Frame, theirs: Frame) -> bool:
        if ours.kind == theirs.kind == ":" and min(int(ours.text), int(theirs.text)) > 0:
            return abs(int(ours.text) - int(theirs.text)) <= bound
        if ours.items:
            return each(*[check] * len(ours.items))(ours, theirs)
        return ours == theirs

    return check


# The two servers never run a command this far apart; leases in the cases differ by much more.
about_seconds = within(60)
about_milliseconds = within(60_000)
scan_page = each(exact, unordered)
scan_page_of_pairs = each(exact, unordered_pairs)


STREAM_TIMES = {b"idle", b"inactive", b"seen-time", b"active-time"}


def about_stream_times(ours: Frame, theirs: Frame) -> bool:
    """Exact, but for idle and delivery times, and for the size of Redis's radix tree."""
    if ours[:2] != theirs[:2]:
        return False
    items = theirs.items
    # A pending entry is its id, perhaps its owner or fields, a time and a count.
    is_pending = [item.kind for item in items[-2:]] == [":", ":"] and len(items) in (3, 4)
    is_pending = is_pending and bool(re.fullmatch(rb"\d+-\d+", items[0].text))
    for at, (one, other) in enumerate(zip(ours.items, items, strict=True)):
        name = items[at - 1].text if at else b""
        if name == b"radix-tree-nodes":
            agree = shape(one, other)
        elif name in STREAM_TIMES or (is_pending and at == len(items) - 2):
            times = int(one.text), int(other.text)
            agree = one == other or (min(times) >= 0 and abs(times[0] - times[1]) <= 60_000)
        else:
            agree = about_stream_times(one, other)
        if not agree:
            return False
    return True
