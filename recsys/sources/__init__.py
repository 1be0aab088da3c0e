"""What proposes items. A recipe adds up several sources.

Others use the kinds in `base`, the `controls` that they may follow, and `neighbours`, in which
each gives its proposals.
"""

SOURCES = {
    "ease": "recsys.sources.ease:Ease",
    "most-frequent": "recsys.sources.most_frequent:MostFrequent",
    "session-knn": "recsys.sources.session_knn:SessionKnn",
    "similar-customers": "recsys.sources.similar_customers:SimilarCustomers",
}
"""What a recipe can name as a source's `kind`. Each is imported when it is first asked for."""
