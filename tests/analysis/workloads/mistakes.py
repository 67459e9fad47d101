"""Pod specs that the API server refuses, with the field and the words that Berth gives."""

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def container(**fields):
    return {"containers": [{"name": "a", "image": "a", **fields}]}


def asking(**resources):
    return container(resources=resources)


def node_term(**requirement):
    terms = {"nodeSelectorTerms": [{"matchExpressions": [requirement]}]}
    return {"affinity": {"nodeAffinity": {REQUIRED: terms}}}


def repelled(**term):
    return {"affinity": {"podAntiAffinity": {REQUIRED: [term]}}}


def spread(**fields):
    constraint = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}
    return {"topologySpreadConstraints": [constraint | fields]}


def scratch(**spec):
    return {"volumes": [{"name": "v", "ephemeral": {"volumeClaimTemplate": {"spec": spec}}}]}


ONE = {"name": "a", "image": "a"}
PORT = {"containerPort": 80, "hostPort": 80}
MISTAKES = [
    (container(resource={}), "containers[0].resource: unknown field; did you mean resources?"),
    (container(requests={}), "containers[0].requests: does not belong here"),
    (container(nodeSelector={}), "containers[0].nodeSelector: does not belong here"),
    (asking(request={}), "resources.request: unknown field; did you mean requests?"),
    (asking(cpu=1), "resources.cpu: unknown field"),
    ({"nodeselector": {"a": "b"}}, "nodeselector: unknown field; did you mean nodeSelector?"),
    ({"toleration": []}, "toleration: unknown field; did you mean tolerations?"),
    ({"nodeAffinity": {}}, "nodeAffinity: does not belong here"),
    ({"nodeSelector": {"gpu": True}}, "nodeSelector[gpu]: must be text, not true; put it in"),
    ({"nodeSelector": ["a"]}, "nodeSelector: must be a mapping, not a list"),
    ({"nodeSelector": {"a": "b c"}}, "nodeSelector: 'b c' is not a label value"),
    ({"tolerations": {"key": "a"}}, "tolerations: must be a list, not a mapping"),
    ({"tolerations": [{"operator": "exists"}]}, "operator: 'exists' is not valid; did you mean"),
    ({"tolerations": [None]}, "tolerations[0].operator: must be Exists"),
    ({"tolerations": [{"key": "a", "operator": "Exists", "value": "b"}]}, "value: must be empty"),
    ({"tolerations": [{"key": "a", "tolerationSeconds": 1}]}, "effect: must be NoExecute"),
    ({"containers": []}, "containers: is required"),
    ({"containers": [ONE, ONE]}, "containers[1].name: 'a' is given twice"),
    (asking(requests={"memory": "1GB"}), "requests[memory]: the text '1GB' is not a quantity"),
    (asking(requests={"cpu": -1}), "requests[cpu]: must not be negative"),
    (asking(requests={"cpu": 2}, limits={"cpu": 1}), "requests[cpu]: 2 is above the limit of 1"),
    (asking(requests={"cpu": 2}, limits={"cpu": None}), "2 is above the limit of 0"),
    (asking(requests={"cpus": 2}), "requests[cpus]: is not a standard resource; did you mean cpu?"),
    (asking(requests={"a.io/gpu": 1}), "requests[a.io/gpu]: needs an equal limit"),
    (asking(limits={"a.io/gpu": 0.5}), "limits[a.io/gpu]: must be a whole number"),
    ({"resources": {"limits": {"a.io/gpu": 1}}}, "resources: takes only cpu, memory"),
    (
        asking(requests={"cpu": 2}) | {"resources": {"requests": {"cpu": 1}}},
        "resources.requests[cpu]: 1 is below the 2",
    ),
    (container(ports=[PORT, PORT]), "ports[1].hostPort: 80 is given twice"),
    (container(ports=[{"containerPort": "80"}]), "containerPort: must be a whole number"),
    (container(ports=[PORT | {"hostPort": 1}]) | {"hostNetwork": True}, "must equal containerPort"),
    ({"priorityClassName": "high"}, "priorityClassName: there is no PriorityClass 'high'"),
    ({"priority": 5}, "priority: must be"),
    ({"runtimeClassName": "kata"}, "runtimeClassName: there is no RuntimeClass 'kata'"),
    ({"overhead": {"cpu": 1}}, "overhead: must be its RuntimeClass's"),
    (node_term(key="a", operator="In"), "nodeSelectorTerms[0]: In needs values"),
    (node_term(key="a", operator="In", value=["b"]), "value: unknown field; did you mean values?"),
    (repelled(labelSelector={}), "[0].topologyKey: is required"),
    (repelled(topologyKey="a", labelSelector={"app": "web"}), "labelSelector.app: unknown field"),
    (repelled(topologyKey="a", matchLabelKeys=["b"]), "matchLabelKeys: needs a labelSelector"),
    (spread(maxSkew=0), "maxSkew: must be at least 1"),
    (spread(minDomains=2, whenUnsatisfiable="ScheduleAnyway"), "minDomains: needs"),
    (scratch(accessModes=["ReadWriteOnce"]), "requests[storage]: is required"),
    ({"resourceClaims": [{"name": "a"}]}, "resourceClaims[0]: needs one of"),
    ({"nodeName": "a", "schedulingGates": [{"name": "a"}]}, "nodeName: cannot be set"),
]


def pod_with(spec):
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "web"},
        "spec": container() | spec,
    }
