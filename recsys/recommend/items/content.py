"""The items whose names and other columns are most alike, by TF-IDF."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from scipy import sparse

from recsys.core.arrays import Array, Flags, Floats, Ints
from recsys.core.progress import Progress, Step
from recsys.data.cells import matches
from recsys.recommend.items.candidates import ItemCandidates, Why, sparse_rows
from recsys.recommend.items.products_kernel import Cut, dot_products, top_products
from recsys.recommend.list_rules.facts import ItemFacts, codes_of, is_wordy, plain_words

LEAST_COSINE = 0.1

_MOST_TWINS = 4
_LONGEST_TEXT = 300
_OTHER_COLUMNS = 0.5  # Their weight together, beside the name's 1.
_PRICE, _UNKNOWN_RATIO = 0.4, 0.7  # The power of two prices' ratio, and what stands in for one.
_PAIRS = 0.6  # The weight of a pair, beside a word's 1.
_IDF = 0.5  # A power below 1, since the words that say what a product is are common ones.
_WORK, _LEAST_BUDGET = 400_000_000, 2000  # Terms that are added up: for all items, and for one.
_UNSPACED = r"[\p{Hangul}\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
_STAGE = "Comparing descriptions"


def alike_in_text(
    items: ItemFacts, by_sales: Ints, keep: int, progress: Progress
) -> ItemCandidates:
    """By the cosine of their terms, and less so the more their prices differ.

    Equal weights go to the better seller. In a large catalogue, an item finds its candidates by
    its rarest terms alone.
    """
    progress(Step(_STAGE))
    if (vectors := tf_idf(items)) is None:
        return ItemCandidates.none(len(items))
    rows, holders = sparse_rows(vectors), sparse_rows(vectors[by_sales].T)
    budget = max(_LEAST_BUDGET, _WORK // len(items))
    rank = np.argsort(by_sales).astype(np.int32)
    holders = holders._replace(column=by_sales[holders.column])
    cut = Cut(np.ones(len(items), np.float32), 0.0, 0.0, 2 * keep, budget)

    def best(first: int, stop: int) -> tuple[Array, Array, Array]:
        others = top_products(rows, holders, cut, first, stop)[0]
        cosines = dot_products(rows, vectors.shape[1], first, others).round(5).clip(0, 1)
        weights = cosines * (cosines >= LEAST_COSINE) * _near_in_price(items, first, others)
        order = np.lexsort((rank[others], -weights))[:, :keep]
        at = np.arange(len(order))[:, None], order
        percent = np.rint(100 * cosines[at]).astype(np.int32)
        return np.where(weights[at] > 0, others[at], -1), weights[at].astype(np.float32), percent

    return ItemCandidates.gathered(best, len(items), Why.TEXT, _STAGE, progress)


def _near_in_price(items: ItemFacts, first: int, others: Ints) -> Floats:
    """Price tells a mug from a tablecloth of the same design, which their names may not."""
    if (prices := items.catalogue.prices) is None:
        return np.ones(1)
    own, other = prices[first : first + len(others), None], prices[others]
    low, high = np.minimum(own, other), np.maximum(own, other)
    ratio = np.divide(low, high, out=np.full(low.shape, _UNKNOWN_RATIO), where=low > 0)
    return np.asarray(ratio**_PRICE)


def twins(items: ItemFacts, has_sold: Flags) -> Ints:
    """Per item, the first of the few ids that have sold under its very name and description.

    They are one product under several codes. A name that many share is only a kind of product.
    """
    first = np.arange(len(items), dtype=np.int32)
    if (names := items.catalogue.names) is not None:
        texts = [cells.fill_null("") for cells in items.columns.values() if is_wordy(cells)]
        described = codes_of(pc.binary_join_element_wise(plain_words(names), *texts, "\n"))
        known = np.flatnonzero(has_sold & (described >= 0))
        _, firsts, group, sizes = np.unique(described[known], True, True, True)
        first[known] = np.where(sizes[group] <= _MOST_TWINS, known[firsts][group], known)
    return first


def tf_idf(items: ItemFacts) -> sparse.csr_array | None:
    """Items × terms, the rarest first. Rows had length 1 before unshared terms were dropped."""
    texts = [c for name, c in items.columns.items() if name == items.category or is_wordy(c)]
    fields = [_terms(cells) * (_OTHER_COLUMNS / len(texts)) ** 0.5 for cells in texts]
    if items.catalogue.names is not None:
        fields.append(_terms(items.catalogue.names))
    if not fields:
        return None
    vectors = _of_length_1(sparse.hstack(fields, "csr"))
    holders = np.bincount(vectors.indices, minlength=vectors.shape[1])
    shared = np.argsort(holders, kind="stable")[np.count_nonzero(holders < 2) :]
    return vectors[:, shared].sorted_indices()


def _terms(cells: pa.Array) -> sparse.csr_array:
    """Words and pairs of them, and pairs of characters in scripts that run words together."""
    texts = pc.utf8_slice_codeunits(cells.cast(pa.string()).fill_null(""), 0, _LONGEST_TEXT)
    split = pc.split_pattern(plain_words(texts), " ")
    is_word = pc.not_equal(split.flatten(), "")
    item = np.asarray(pc.list_parent_indices(split).filter(is_word))
    spelled = split.flatten().filter(is_word).dictionary_encode()
    singular = pc.replace_substring_regex(spelled.dictionary, "([a-z]{2}[a-rt-z])s$", r"\1")
    stems = singular.dictionary_encode()
    word = np.asarray(stems.indices, np.int64)[np.asarray(spelled.indices)]
    follows = np.flatnonzero(item[1:] == item[:-1])
    pair = np.unique(word[follows] << 32 | word[follows + 1], return_inverse=True)[1]
    words = _holding(item, word, len(cells))
    pairs = _holding(item[follows], pair, len(cells)), words @ _character_pairs(stems.dictionary)
    weighted = [_weighted(words), *(_weighted(each) * _PAIRS for each in pairs)]
    return _of_length_1(sparse.hstack(weighted, "csr"))


def _character_pairs(words: pa.Array) -> sparse.csr_array:
    chosen = np.flatnonzero(matches(words, _UNSPACED))
    texts = words.take(chosen).to_pylist()
    pairs = pa.array([t[at : at + 2] for t in texts for at in range(len(t) - 1)], pa.string())
    owner = np.repeat(chosen, np.array([len(text) - 1 for text in texts], int))
    return _holding(owner, np.asarray(pairs.dictionary_encode().indices), len(words))


def _holding(row: Ints, column: Ints, n_rows: int) -> sparse.csr_array:
    shape = n_rows, column.max(initial=-1) + 1
    return sparse.csr_array((np.ones(len(row), np.float32), (row, column)), shape)


def _weighted(terms: sparse.csr_array) -> sparse.csr_array:
    """A term that nearly every item has counts for next to nothing."""
    holders = np.bincount(terms.indices, minlength=terms.shape[1])
    terms.data = np.log((terms.shape[0] + 1) / holders[terms.indices]).astype(np.float32) ** _IDF
    return terms


def _of_length_1(vectors: sparse.csr_array) -> sparse.csr_array:
    lengths: Floats = np.sqrt(vectors.power(2).sum(axis=1))
    vectors.data /= np.repeat(lengths, np.diff(vectors.indptr))
    return vectors
