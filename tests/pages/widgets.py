"""Work a page as a user does."""

from recsys.workspace import jobs


def labelled(widgets, label):
    [widget] = [widget for widget in widgets if widget.label.replace("\\", "") == label]
    return widget


def press(app, label):
    labelled(app.button, label).click().run()
    assert not app.exception
    return app


def settled(app):
    """The page once its background work has ended."""
    for job in list(jobs._in_use.values()):
        job.wait()
    assert not app.run().exception
    return app
