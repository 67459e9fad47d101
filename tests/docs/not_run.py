"""The shell blocks that no test runs, and why. e2e/docs runs all others."""

import re

from tests.docs.manual import commands

# A block is left out if one of its commands matches.
REASONS = {
    r"docker |make e2e-kind": "It needs Docker, and a registry or kind.",
    r"make (bench|chaos|fuzz)|\S*python -m e2e\.differential": "It takes minutes or hours.",
    r"(\w+=\S+ )*make test": "It is this suite.",
    r"python examples/presets/jobs": "A benchmark. tests/cli/test_simulate.py runs its start.",
    r"\S*python -m tests\.compatibility": "It rewrites listings, which tests/compatibility checks.",
    r"make demo": "It fills .venv. e2e/test_demo.py runs the demo itself.",
    r"pip install": "It downloads. e2e/test_install.py installs Berth in a new venv.",
    r"cp \S+ /etc/kubernetes/": "It needs a kubeadm node. e2e/run/test_static_pod.py runs the pod.",
    r"source <\(berth completion zsh|berth completion fish": "It needs zsh and fish.",
}


def excuses(block):
    texts = [each.text for each in commands(block)]
    return {pattern for pattern in REASONS if any(re.match(pattern, text) for text in texts)}
