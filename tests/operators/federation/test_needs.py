from scheduler.analysis.federation.needs import MAX_NEEDS, needs_of
from scheduler.operators.federation.jobs.checking import check
from tests.support.federation import Server, job


def test_every_reference_that_is_not_optional_is_a_need():
    projected = [{"secret": {"name": "s2"}}, {"configMap": {"name": "no", "optional": True}}]
    volumes = [
        {"configMap": {"name": "c1"}},
        {"secret": {"secretName": "s1"}},
        {"persistentVolumeClaim": {"claimName": "data"}},
        {"projected": {"sources": projected}},
        {"emptyDir": {}},
    ]
    first = {
        "envFrom": [{"configMapRef": {"name": "c2"}}, {"secretRef": {"name": "s1"}}],
        "env": [{"value": "x"}, {"valueFrom": {"secretKeyRef": {"name": "s3"}}}],
    }
    made = job(pod={"volumes": volumes, "initContainers": [first], "serviceAccountName": "robot"})
    assert ", ".join(map(" ".join, needs_of(made))) == (
        "Namespace default, ServiceAccount robot, ConfigMap c1, Secret s1, "
        "PersistentVolumeClaim data, Secret s2, ConfigMap c2, Secret s3"
    )


async def refusal_for(*names):
    volumes = [{"secret": {"secretName": name}} for name in names]
    return (await check(Server(), job(pod={"volumes": volumes}), "hub")).refusal


async def test_a_name_stays_a_name():
    assert await refusal_for("..", "a/b") == "it has no Secret .., Secret a/b"


async def test_the_needs_have_a_limit():
    assert "over the limit of 500" in await refusal_for(*map(str, range(MAX_NEEDS)))
