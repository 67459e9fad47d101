apiVersion: v2
name: berth
description: A Kubernetes scheduler that reaches kube-scheduler's decisions, faster.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
keywords: [scheduler]
