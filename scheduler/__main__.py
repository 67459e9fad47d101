"""Makes `python -m scheduler` the same as `berth`."""

from scheduler.cli.main import main

main()
