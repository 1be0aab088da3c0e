"""The parts of the page Is it any good?"""
