"""Why a row is rejected, with the mend for a file in which most rows are."""

CELL_COUNT = "wrong number of cells"
OPEN_QUOTE = "a quote is never closed"
NOT_JSON = "not a JSON object"
NOT_LIBFM = "not a label and its features"
NO_ITEM = "no item id"
NO_SESSION = "no session id"
NO_TYPE = "no event type"
NO_TIME = "no time"
BAD_TIME = "unreadable time"
DAMAGED_ID = "id damaged by a spreadsheet"
DAMAGED_TIME = "time damaged by a spreadsheet"

_EXPORT_AGAIN = (
    "The lost digits cannot be recovered: export the file again, and do not save it from a "
    "spreadsheet unless that column is formatted as text."
)

MENDS = {
    CELL_COUNT: "Each row needs as many cells as the header, and a cell that holds the "
    "separator needs quotes around it.",
    OPEN_QUOTE: "Close each quote, and double any quote inside a quoted cell.",
    NOT_JSON: "JSON Lines has one whole object on each line.",
    NOT_LIBFM: "Each line needs a number as its label, then each feature once, as index:value.",
    NO_ITEM: "Choose the column that holds the item (--column item=NAME).",
    NO_SESSION: "Choose the column that holds the session (--column session=NAME), or none "
    "(--column session=) to derive sessions from the user.",
    NO_TYPE: "Choose the column that holds the event type (--column type=NAME), or none "
    "(--column type=).",
    NO_TIME: "Choose the column that holds the time (--column time=NAME), or none "
    "(--column time=) to use row order.",
    BAD_TIME: "Write times as 2024-03-31 15:05:00 or as a count since 1970 (--time-unit), or "
    "choose another time column (--column time=NAME).",
    DAMAGED_ID: _EXPORT_AGAIN,
    DAMAGED_TIME: _EXPORT_AGAIN,
}
