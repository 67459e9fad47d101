"""`berth demo`."""


def demo() -> None:
    """Show spreading, anti-affinity, preemption and a pending pod, on a throwaway sandbox."""
    from scheduler.sandbox.signals import unwind_on_signals

    unwind_on_signals()

    from rich.console import Console

    from scheduler.sandbox.demo.tour import give_tour

    give_tour(Console())
