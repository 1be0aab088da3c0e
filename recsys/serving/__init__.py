"""A saved model as an HTTP service. Others use `server.serve`."""
