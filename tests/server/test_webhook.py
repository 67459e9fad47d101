import base64
import json

import pytest

from scheduler.model.errors import BerthError
from scheduler.server.errors import RequestError
from scheduler.server.webhook import parse_route, review

ROUTE = parse_route('{"schedulerName": "berth", "nodeSelector": {"pool": "a"}}')


def patch_for(**spec):
    body = json.dumps({"request": {"uid": "7", "object": {"spec": spec}}})
    response = json.loads(review(ROUTE, body.encode()))["response"]
    assert (response["uid"], response["allowed"]) == ("7", True)
    return {
        op["path"]: op["value"]
        for op in json.loads(base64.b64decode(response.get("patch", "W10=")))
    }


def test_without_match_conditions_it_still_overrides_no_choice():
    assert patch_for(schedulerName="other") == patch_for(nodeName="a") == {}
    assert patch_for(nodeSelector={"pool": "b"}) == {
        "/spec/schedulerName": "berth",
        "/spec/nodeSelector": {"pool": "b"},
    }


@pytest.mark.parametrize(
    "body", [b"{", b"[]", b'{"request": {"uid": "\xff"}}', b'{"a":' + b"[" * 100_000], ids=range(4)
)
def test_what_is_no_review_is_refused(body):
    with pytest.raises(RequestError, match="no AdmissionReview"):
        review(ROUTE, body)


def test_a_wrong_route_names_its_field():
    with pytest.raises(BerthError, match=r"--route: .*selector"):
        parse_route('{"schedulerName": "berth", "selector": {}}')
