"""Each option of the reader acts on the factorization machine's rows, or is refused."""

from collections.abc import Iterable

from recsys.core.errors import RecsysError
from recsys.ingest.settings import Reading

TIME_OPTIONS = ("time_zone", "time_unit", "date_order", "columns.date", "columns.offset")
_FOR_TABLES = ("encoding", "encodings", "header", "columns", "filters", *TIME_OPTIONS)
LOGS_ONLY = tuple(name for name in Reading.model_fields if name not in _FOR_TABLES)


def refuse_idle_settings(
    reading: Reading, paths: Iterable[str], reason: str, usual: Reading = Reading()
) -> None:
    """Raise if one of some settings, which could not act, is neither its default nor `usual`."""
    for path in paths:
        if (value := reading.at(path)) != "" and value not in (Reading().at(path), usual.at(path)):
            kind = "column" if path.startswith("columns.") else "setting"
            raise RecsysError(f"The {kind} '{reading.field_at(path).title}' {reason}")


def refuse_rereading(*options: object) -> None:
    if any(option is not None for option in options):
        raise RecsysError(
            "A log has been read already. Give the reading, products and users to read_log."
        )
