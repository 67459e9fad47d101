"""Adds what is new to the listings. It removes nothing."""

from tests.compatibility.surface import LISTINGS, SURFACES, listed, offered

for name in SURFACES:
    before = listed(name)
    new = offered(name) - before
    for line in sorted(new):
        print(f"{name}: {line}")
    (LISTINGS / f"{name}.txt").write_text("".join(f"{line}\n" for line in sorted(before | new)))
