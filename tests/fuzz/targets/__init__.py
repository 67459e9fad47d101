"""Every target, by the name that `make fuzz` takes."""

from tests.fuzz.targets import engine, files, messages, settings, values

TARGETS = values.TARGETS | engine.TARGETS | messages.TARGETS | files.TARGETS | settings.TARGETS
