"""Train a model once. After that it is read back from the history."""

from recsys.core.memo import Memo
from recsys.core.progress import Progress
from recsys.fm.api import train_on
from recsys.fm.continuing import examples_for, learned_from
from recsys.fm.model import FmModel
from recsys.fm.preparing.examples import Examples
from recsys.fm.settings import FmSettings
from recsys.workspace.datasets import Listing, open_dataset
from recsys.workspace.fm_runs import log_source_of, record_model, stored_model
from recsys.workspace.tables import TABLE, open_table

_examples = Memo()


def examples_of(
    data_id: str, settings: FmSettings, progress: Progress, start: FmModel | None = None
) -> Examples:
    """Kept, so that a change of the training settings encodes nothing again."""

    def prepared() -> Examples:
        is_table = data_id.startswith(TABLE)
        data = open_table(data_id) if is_table else log_source_of(open_dataset(data_id))
        return examples_for(data, settings, progress, start)

    key = data_id, settings.task, settings.features
    examples = _examples.find(key)
    if start and not (examples and learned_from(start, examples)):
        return prepared()  # A model of release 0.1.0 may have other fields, or another split.
    return _examples.get(key, prepared)


def trained_model(data: Listing, settings: FmSettings, progress: Progress) -> FmModel:
    """The history's model for these settings, or else a new one, which joins the history."""
    if stored := stored_model(data.id, settings):
        return stored
    start = None
    if settings.earlier:
        *earlier, last = settings.earlier
        start = trained_model(data, settings.replace(training=last, earlier=earlier), progress)
    examples = examples_of(data.id, settings, progress, start)
    model = train_on(examples, settings.training, progress, start)
    record_model(data, model)
    return model
