"""Train a model once. After that it is read back from the history."""

from recsys.core.memo import Memo
from recsys.core.progress import Progress
from recsys.fm.api import train_on
from recsys.fm.model import FmModel
from recsys.fm.preparing.examples import Examples, prepare
from recsys.fm.settings import FmSettings
from recsys.workspace.datasets import Listing, open_dataset
from recsys.workspace.fm_runs import log_source_of, record_model, stored_model
from recsys.workspace.tables import TABLE, open_table

_examples = Memo()


def examples_of(
    data_id: str, settings: FmSettings, progress: Progress, start: FmModel | None = None
) -> Examples:
    """Kept, so that a change of the training settings encodes nothing again."""
    task, features = settings.task, settings.features
    seeks_copies = not start or start.report.preparation.keeps_copies_together

    def prepared() -> Examples:
        is_table = data_id.startswith(TABLE)
        data = open_table(data_id) if is_table else log_source_of(open_dataset(data_id))
        return prepare(data, task, features, progress, seeks_copies=seeks_copies)

    return _examples.get((data_id, task, features, seeks_copies), prepared)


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
