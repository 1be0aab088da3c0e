"""Work a page as a user does."""

import json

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


def listed(app):
    """The page's ranked lists by title. A place also has its first item's `id` and `name`."""
    drawn = [json.loads(each.proto.json) for each in app.get("bidi_component")]
    return {
        each["title"]: [
            place | dict(zip(("id", "name"), place["items"][0], strict=True))
            for place in each["places"]
        ]
        for each in drawn
        if "places" in each
    }


def column(app, title, name="id"):
    return [place[name] for place in listed(app)[title]]


def said(elements):
    return " ".join(each.value for each in elements).replace("\\", "").replace("\u2060", "")
