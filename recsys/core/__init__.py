"""What every layer builds on, and which knows nothing of shops.

All of it is for others: `errors`, `progress`, `settings`, `files`, `memo`, `memory` and `threads`,
and for kernels `arrays`, `compiled`, `ranking` and `vectors`, which has all the LLVM.
"""
