"""`python -m qcoll.evaluate`: what each format does to a language model's predictions.

It is a command, with nothing to import. scripts/capture loads this folder on its own, where qcoll
may not be built, so saving tensors must not import the rest of qcoll.
"""
