"""What the app keeps on disk, and its background jobs.

Others use `datasets`, `tables` and `runs`, which are each a `store.Store`; `fm_runs` and `tunings`
for those kinds of run; `versions` to find a dataset by name or add to it; `drafts` for an import
under way; `jobs`; and `home` for the folders.
"""
