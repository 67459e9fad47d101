"""Victims where gangs run, which are spared a few members or evicted whole."""
