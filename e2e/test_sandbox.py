"""The control plane, the simulated nodes and `berth sandbox`, with the real programs."""


def test_the_shared_plane_is_handed_over_empty(empty_cluster):
    api = empty_cluster()
    api.create({"kind": "Namespace", "metadata": {"name": "team"}})
    api.create({"kind": "Node", "metadata": {"name": "a"}})
    api.patch("namespaces", "default", {"metadata": {"labels": {"team": "a"}}})
    metadata = {"name": "held", "namespace": "team", "finalizers": ["berth.dev/hold"]}
    spec = {"nodeName": "a", "containers": [{"name": "main", "image": "app"}]}
    api.create({"kind": "Pod", "metadata": metadata, "spec": spec})
    api.plane.stop_api_server()

    api = empty_cluster()

    assert api.list("pods") == api.list("nodes") == []
    assert api.find("namespaces", "team") is None
    assert "team" not in api.get("namespaces", "default")["metadata"]["labels"]
    assert api.find("clusterroles", "system:kube-scheduler")
