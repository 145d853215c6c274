"""Tell the user where a simulation departs from their model."""

import logging
from functools import cache

log = logging.getLogger(__name__)


@cache
def tell(sentence: str) -> None:
    """Warn once in a process, since one command reads the model many times."""
    log.warning(sentence)
