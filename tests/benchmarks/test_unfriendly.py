from benchmarks import unfriendly


def test_every_case_runs_and_leaves_the_cluster_as_it_was():
    stage = unfriendly.Stage(100)
    for part in unfriendly.PARTS:
        assert list(part(stage))
        assert stage.engine.cluster.pods.by_key.keys() == {each.key for each in stage.residents}
        assert stage.engine.unplaced_pods() == []
