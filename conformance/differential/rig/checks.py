"""What it takes for two replies to agree. Anything looser than `exact` is named at the call."""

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
