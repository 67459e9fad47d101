"""`BERTH_SEEDS=100-600 pytest tests/properties` runs those seeds in place of the usual few."""

import os


def seeds(usual_count):
    first, _, end = os.environ.get("BERTH_SEEDS", f"0-{usual_count}").partition("-")
    return range(int(first), int(end or int(first) + 1))


def complains(storm_of, complaint):
    """Whether the storm of any seed fails so."""
    for seed in range(200):
        try:
            storm_of(seed).run()
        except AssertionError as error:
            if complaint in str(error):
                return True
    return False
