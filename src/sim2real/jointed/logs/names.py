"""A log may put something before each joint's name, as one of two arms does."""

from collections.abc import Collection, Sequence


def advice_on_prefixes(names: Sequence[str], theirs: Collection[str]) -> str:
    """A sentence to end a refusal with, if the log has all those joints under some prefix."""
    prefixes = [each.removesuffix(names[0]) for each in theirs if each.endswith(names[0])]
    whole = [prefix for prefix in prefixes if prefix and all(prefix + name in theirs for name in names)]
    return f". Set log.prefix to {' or '.join(whole)}" if whole else ""
