"""`python -m qcoll.evaluate` measures what each format does to a language model's predictions.

This package is only a command, with no public API. scripts/capture runs its --save-tensors code in
checkouts where qcoll is not built, so that code must not import the rest of qcoll.
"""
