"""`BERTH_SEEDS=100-600 pytest tests/properties` runs those seeds in place of the usual few."""

import os


def seeds(usual_count):
    first, _, end = os.environ.get("BERTH_SEEDS", f"0-{usual_count}").partition("-")
    return range(int(first), int(end or int(first) + 1))
