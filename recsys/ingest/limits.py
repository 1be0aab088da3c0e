"""The most that the reader takes. Each limit is far above what real exports need."""

COLUMNS = 2_000
LINE_CHARACTERS = 1_000_000
JSON_LINE_CHARACTERS = 100_000_000  # One line holds a whole session in OTTO's layout.
CELL_LINES = 1_000  # In one quoted cell.
NESTING = 100  # Levels of objects and lists in JSON.
UNPACKED_BYTES = 100 * 10**9
WORKBOOK_BYTES = 2 * 10**9  # Unpacked: a workbook is read whole.
WORKBOOK_GROWTH = 20  # Bytes of memory for each unpacked byte, beyond the next.
WORKBOOK_GRACE_BYTES = 500 * 10**6
BATCH_BYTES = 10**9  # Arrow's text columns end at 2 GiB.
PACKING_RATIO = 200  # Logs pack 3 to 50 times; only padding packs better.
PACKING_GRACE_BYTES = 50 * 10**6  # Below this size, any ratio is harmless.
ZIP_MEMBERS = 10_000
LISTED_REJECTS = 100_000  # Any more are only counted.
