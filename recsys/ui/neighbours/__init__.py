"""The parts of the Neighbours page."""
