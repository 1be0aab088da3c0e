"""Find a model's users by their ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Flags, Ints
from recsys.core.errors import RecsysError
from recsys.data.catalogue import Catalogue
from recsys.data.cells import matches
from recsys.data.ids import Items, id_texts
from recsys.recommend.scorers.scorer import Scorer
from recsys.scoring.users import NO_USERS
from recsys.sources.customers.histories import Histories


def without_address(user: str) -> str:
    """A saved model travels, so it knows an e-mail address by a digest alone."""
    return sha256(user.encode()).hexdigest() if "@" in user else user


def without_addresses(ids: pa.Array) -> pa.Array:
    is_address = matches(ids, "@")
    digests = list(map(without_address, ids.filter(is_address).to_pylist()))
    return pc.replace_with_mask(ids, is_address, pa.array(digests, ids.type))


def require_histories(scorer: Scorer, users: Catalogue | None) -> None:
    if users is None:
        raise RecsysError(NO_USERS)
    if scorer.histories is None:
        raise RecsysError(
            f"The recipe '{scorer.recipe.name}' goes by a session's events alone, so it has no "
            "lists for users. Choose one whose blending.customer_strength is above 0, as blend."
        )


@dataclass(frozen=True, eq=False)
class UserFinder:
    """A user without events, whom only the user table names, counts as unknown."""

    users: Catalogue | None
    histories: Histories | None

    def codes(self, ids: Sequence[str]) -> Ints:
        codes = np.array(self._digested.codes(map(without_address, ids)), np.int64)
        return np.where(self._has_events[codes], codes, -1)

    def chosen(self, users: Items | None) -> tuple[pa.Array, Ints]:
        """The ids and codes of some users, or of all who are known."""
        if users is None and self.users is not None:
            codes = np.flatnonzero(self._has_events)
            ids = self.users.ids.take(codes)
        else:
            texts = list(dict.fromkeys(id_texts(() if users is None else users)))
            ids, codes = pa.array(texts, pa.string()), self.codes(texts)
        if not len(codes):
            raise RecsysError("There is no user to recommend for.")
        return ids, codes

    @cached_property
    def _digested(self) -> Catalogue:
        ids = pa.array([], pa.string()) if self.users is None else self.users.ids
        return Catalogue(without_addresses(ids))

    @cached_property
    def _has_events(self) -> Flags:
        """Per user, and last of all for every unknown one."""
        if self.histories is None:
            return np.zeros(len(self._digested) + 1, bool)
        return np.append(np.diff(self.histories.starts) > 0, False)
