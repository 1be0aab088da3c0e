"""The app. `common` holds what pages share, and each page has a module or a folder of its own.

`app.py` uses `server` and `shell`; a script in `pages/` uses `common` and its own page's parts.
"""
