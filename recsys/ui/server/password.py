"""The password's rule, and the slow checking of guesses."""

import asyncio

from recsys.core.access import same

LEAST_LENGTH = 8
_PAUSE_SECONDS = 1.0
_MOST_WAITING = 8


class Guesses:
    """Checks one wrong guess a second, however many are sent at once.

    The queue has a few places, one to a client. A guess that loses its place to a later one is
    never checked, so a flood learns nothing faster, and leaves no backlog.
    """

    def __init__(self, password: str) -> None:
        self._password = password
        self._waiting: dict[str, asyncio.Task[bool]] = {}
        self._turn = asyncio.Lock()
        self._next_check = 0.0

    async def is_right(self, guess: str, client: str) -> bool | None:
        """None if it lost its place."""
        if client in self._waiting:
            self._waiting.pop(client).cancel()
        elif len(self._waiting) == _MOST_WAITING:
            self._waiting.pop(next(iter(self._waiting))).cancel()
        check = self._waiting[client] = asyncio.create_task(self._check(guess))
        await asyncio.wait([check])
        if self._waiting.get(client) is check:
            del self._waiting[client]
        return None if check.cancelled() else check.result()

    async def _check(self, guess: str) -> bool:
        now = asyncio.get_running_loop().time
        async with self._turn:
            await asyncio.sleep(self._next_check - now())
            if same(guess, self._password):
                return True
            self._next_check = now() + _PAUSE_SECONDS
            return False
