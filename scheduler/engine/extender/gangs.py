"""kube-scheduler asks about one pod at a time, so an extender cannot start a gang whole."""

from scheduler.model.gangs.membership import Api
from scheduler.model.pod import Pod


def gang_objection(pod: Pod) -> str:
    """A PodGroup's members get none: a plugin of kube-scheduler's may see to them."""
    member = pod.gang
    if member is None or member.gang.api != Api.BERTH.value or member.size <= 1:
        return ""
    return (
        f"the pod is in the gang {member.gang}, which `berth extender` cannot start all or "
        "nothing: schedule it with `berth run`"
    )
