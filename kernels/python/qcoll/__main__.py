"""Makes `python -m qcoll` the same as the `qcoll` command."""

from _qcoll_program import main

main()
