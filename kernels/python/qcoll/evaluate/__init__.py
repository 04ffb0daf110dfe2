"""`python -m qcoll.evaluate` measures what each format does to a language model's predictions.

It is a command, and has nothing to import. scripts/capture loads this folder on its own, where
qcoll may not be built, so the code that saves tensors must not import the rest of qcoll.
"""
