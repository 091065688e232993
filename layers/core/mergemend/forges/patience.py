"""When a request to a forge is sent again."""

import time
from collections.abc import Callable
from typing import TypeVar

from mergemend.forges.models import ForgeError

TRIES = 3
TIMEOUT_SECONDS = 20
_LONGEST_RATE_LIMIT_SECONDS = 120

Reply = TypeVar("Reply")


class RateLimited(Exception):
    def __init__(self, seconds: float) -> None:
        self.seconds = max(seconds, 1)


def back_off(attempt: int) -> None:
    time.sleep(0.25 * 2**attempt)


def patiently(send: Callable[[], Reply], *, repeatable: bool) -> Reply:
    """Send a request, and again after a rate limit or, if it is `repeatable`, after a failure that may pass.

    A request that met a rate limit had no effect, so it can always be sent again. One that failed may have had.
    """
    failures = 0
    waited = 0.0
    while True:
        try:
            return send()
        except RateLimited as limit:
            waited += limit.seconds
            if waited > _LONGEST_RATE_LIMIT_SECONDS:
                reason = f"The forge's rate limit is used up for the next {limit.seconds:.0f} seconds."
                raise ForgeError(reason, 429) from None
            time.sleep(limit.seconds)
        except ForgeError as error:
            failures += 1
            if not (repeatable and error.may_pass) or failures == TRIES:
                raise
            back_off(failures - 1)
