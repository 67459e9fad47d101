"""Pieces of a KubeSchedulerConfiguration as YAML text, which can hold mistakes."""

HEADER = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"


def plugins(text):
    return f"profiles: [{{plugins: {{{text}}}}}]"


def args(name, text):
    return f"profiles: [{{pluginConfig: [{{name: {name}, args: {{{text}}}}}]}}]"
