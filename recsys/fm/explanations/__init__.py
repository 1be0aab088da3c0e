"""What a trained model has learned: `effects`, its view of `items`, and the feature `study`.

`frames` gives them to Python and the commands.
"""
