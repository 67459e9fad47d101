# The chart puts the job's labels in place of the word in capitals, and picks the groups that apply.
always:
  - alert: BerthDown
    expr: absent(up{TARGET} == 1)
    for: 3m
    labels: {severity: critical}
    annotations: {summary: No copy of Berth can be scraped.}
  - alert: BerthRestarting
    expr: max by (job, namespace, pod) (changes(process_start_time_seconds{TARGET}[30m])) >= 3
    labels: {severity: warning}
    annotations: {summary: "{{ $labels.pod }} keeps restarting."}
  - alert: BerthWatchDown
    # A probe restarts Berth after 3 minutes of this, so a plain `for` would never be met. A watch
    # is also down while a pod starts, so pods that are new or gone do not count.
    expr: >-
      min by (job, namespace, resource) (avg_over_time(berth_watch_up{TARGET}[5m])
      and berth_watch_up{TARGET} offset 5m and berth_watch_up{TARGET}) < 0.7
    for: 2m
    labels: {severity: warning}
    annotations: {summary: "Berth's watch of {{ $labels.resource }} is often down."}
  - alert: BerthBindsInDoubt
    expr: max by (job, namespace) (berth_binds_in_doubt{TARGET}) > 0
    for: 5m
    labels: {severity: warning}
    annotations: {summary: Berth cannot find out whether some binds landed.}
  - alert: BerthPodsRejected
    # A reason has no series until its first rejection, which `increase` would miss.
    expr: >-
      max by (job, namespace, reason) (
      increase(berth_kubelet_rejections_total{TARGET}[15m]) > 0
      or (berth_kubelet_rejections_total{TARGET} > 0
      unless last_over_time(berth_kubelet_rejections_total{TARGET}[1h] offset 15m)))
    labels: {severity: warning}
    annotations: {summary: "Kubelets reject Berth's pods with {{ $labels.reason }}."}
  - alert: BerthUsageUnread
    expr: min by (job, namespace, reader) (avg_over_time(berth_usage_up{TARGET}[5m])) < 0.5
    for: 10m
    labels: {severity: warning}
    annotations: {summary: "Berth mostly fails to read use for {{ $labels.reader }}."}
  - alert: BerthOlderThanCluster
    expr: max by (job, namespace) (berth_api_server_newer{TARGET}) == 1
    for: 1h
    labels: {severity: info}
    annotations: {summary: The API server is newer than the Kubernetes whose rules Berth follows.}
elected:
  - alert: BerthNoLeader
    expr: max by (job, namespace) (leader_election_master_status{TARGET}) == 0
    for: 2m
    labels: {severity: critical}
    annotations: {summary: No copy of Berth holds the Lease.}
scheduler:
  - alert: BerthQueueStalled
    # A standby lists every waiting pod as active, and attempts none.
    expr: >-
      sum by (job, namespace) (scheduler_pending_pods{TARGET, queue="active"} > 0
      unless on (instance) leader_election_master_status{TARGET} == 0)
      unless sum by (job, namespace) (rate(scheduler_schedule_attempts_total{TARGET}[5m])) > 0
    for: 5m
    labels: {severity: critical}
    annotations: {summary: "Pods are ready to be tried, and Berth tries none."}
  - alert: BerthSchedulingErrors
    expr: >-
      sum by (job, namespace, profile)
      (rate(scheduler_schedule_attempts_total{TARGET, result="error"}[5m]))
      / sum by (job, namespace, profile) (rate(scheduler_schedule_attempts_total{TARGET}[5m]))
      > 0.1
    for: 10m
    labels: {severity: warning}
    annotations: {summary: "Over a tenth of the attempts of {{ $labels.profile }} end in an error."}
extender:
  - alert: BerthExtenderErrors
    expr: >-
      sum by (job, namespace)
      (rate(berth_extender_request_duration_seconds_count{TARGET, code!="200"}[5m]))
      / sum by (job, namespace) (rate(berth_extender_request_duration_seconds_count{TARGET}[5m]))
      > 0.1
    for: 5m
    labels: {severity: critical}
    annotations: {summary: Over a tenth of kube-scheduler's calls to Berth fail.}
federation:
  - alert: BerthFederationNoLeader
    expr: absent(leader_election_master_status{TARGET} == 1)
    for: 3m
    labels: {severity: critical}
    annotations: {summary: No copy of berth federate that can be scraped holds the Lease.}
  - alert: BerthMemberNotReady
    expr: max by (job, namespace, member) (berth_federation_member_ready{TARGET}) == 0
    for: 5m
    labels: {severity: warning}
    annotations: {summary: "The member {{ $labels.member }} gets no Jobs, and is not followed."}
