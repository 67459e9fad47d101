"""A random source with the few draws that the generators keep making."""

import random
from itertools import count


class Dice(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self._serials = count(1)

    def chance(self, probability):
        return self.random() < probability

    def some(self, items, low=1, high=2):
        items = list(items)
        return self.sample(items, min(len(items), self.randint(low, high)))

    def one(self, items):
        """A list of one item, or of none if there is none."""
        return self.some(items, 1, 1)

    def several(self, make, low=1, high=2):
        return [make(self) for _ in range(self.randint(low, high))]

    def maybe(self, probability, **fields):
        """The fields, or nothing: to be merged into an object."""
        return fields if self.chance(probability) else {}

    def name(self, prefix):
        return f"{prefix}-{next(self._serials)}"
