"""The users' plugins that a configuration may name."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from scheduler.config.convert import fields_of
from scheduler.config.registry import DEFAULTS, OPTIONAL, Registration, Registry
from scheduler.config.schema import Configuration, Plugins


@dataclass(frozen=True)
class Catalogue:
    """An installed plugin is imported only if a file names it, so a broken one harms no other."""

    loaded: Registry = field(default_factory=dict)
    installed: Mapping[str, Callable[[], Registration]] = field(default_factory=dict)

    def registry_for(self, file: Configuration) -> Registry:
        registry = {**DEFAULTS, **OPTIONAL, **self.loaded}
        for name in dict.fromkeys(_names_in(file)):
            if name in self.installed and name not in DEFAULTS and name not in self.loaded:
                registry[name] = self.installed[name]()
        return registry


NO_PLUGINS = Catalogue()


def _names_in(file: Configuration) -> Iterator[str]:
    for profile in file.profiles:
        yield from (config.name for config in profile.plugin_config)
        for point in fields_of(Plugins).values():
            listed = getattr(profile.plugins, point.attribute)
            yield from (entry.name for entry in (*listed.enabled, *listed.disabled))
