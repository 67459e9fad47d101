"""Prints a made-up trace for nodes.csv. An argument gives another seed.

python jobs.py | berth simulate --nodes nodes.csv --trace - --preset all
"""

import random
import sys

JOBS = 2000
SECONDS_APART = 36
PRODUCTION = 1_000_000

# Name: share of the jobs, CPUs, GiB, GPUs, mean minutes, and the share that is production.
KINDS = {
    "web": (40, 2, 4, 0, 120, 0.8),
    "etl": (20, 8, 16, 0, 60, 0.0),
    "cache": (8, 4, 64, 0, 180, 0.5),
    "build": (6, 24, 48, 0, 40, 0.0),
    "infer": (19, 4, 24, 1, 90, 0.5),
    "tune": (5, 16, 64, 2, 90, 0.0),
    "train": (2, 48, 192, 8, 120, 0.3),
}


def main(seed: int) -> None:
    dice = random.Random(seed)
    shares = [kind[0] for kind in KINDS.values()]
    arrival = 0.0
    print("name,arrival,duration,cpu,memory,gpu,priority")
    for number, name in enumerate(dice.choices(list(KINDS), shares, k=JOBS)):
        _, cpu, memory, gpu, minutes, production = KINDS[name]
        arrival += dice.expovariate(1 / SECONDS_APART)
        seconds = round(60 * minutes * dice.uniform(0.5, 1.5))
        priority = PRODUCTION if dice.random() < production else 0
        print(f"{name}-{number},{arrival:.0f},{seconds},{cpu},{memory}Gi,{gpu},{priority}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
