"""Verdicts on what a benchmark or a metrics endpoint printed."""

import re
from collections.abc import Collection

from ..._core.findings import Id, blocker
from ..._core.wording import counted, listed_few
from .verdict import Verdict

_SAMPLE = re.compile(r"^(slurm\w*)(?:\{(.*)\})? +\S", re.MULTILINE)
_LABEL = re.compile(r'\b(\w+)="((?:[^"\\]|\\.)*)"')


def nccl(output: str, least: int, nodes: str) -> Verdict:
    path = "slipway_verify.nccl"
    average = re.search(r"Avg bus bandwidth *: *([0-9]+(?:\.[0-9]+)?)", output)
    if not average:
        reason = f"The job printed no average bus bandwidth. It ended with: {output.strip() or 'nothing'}"
        fix = "Have the command run a program of nccl-tests."
        return Verdict("No result", [blocker(Id.NCCL_NO_RESULT, f"{path}.command", reason, fix)])
    findings = []
    if wrong := re.search(r"Out of bounds values *: *([1-9][0-9]*)", output):
        reason = f"NCCL delivered {wrong[1]} wrong values between {nodes}."
        fix = "Drain these nodes, and test their GPUs and links."
        findings.append(blocker(Id.NCCL_WRONG_VALUES, path, reason, fix))
    if float(average[1]) < least:
        reason = f"The bus bandwidth between {nodes} is {average[1]} GB/s, below {least}."
        fix = "Run it with NCCL_DEBUG=INFO, and check that it uses the fast network and that every link is up."
        findings.append(blocker(Id.NCCL_SLOW, f"{path}.min_bandwidth", reason, fix))
    return Verdict(f"{average[1]} GB/s on {nodes}", findings)


def metrics(text: str, names: Collection[str]) -> Verdict:
    """The verdict on a scrape. `names` are this cluster's: a shared Prometheus has other clusters' samples too."""
    samples = [(metric, dict(_LABEL.findall(labels)).get("slurm_cluster")) for metric, labels in _SAMPLE.findall(text)]
    bare = dict.fromkeys(metric for metric, cluster in samples if not cluster)
    clusters = sorted({cluster for _, cluster in samples if cluster})
    if not samples:
        id, reason = Id.METRICS_MISSING, "It has no metric whose name starts with slurm."
    elif bare:
        id, reason = Id.METRICS_UNLABELLED, f"These metrics lack the label slurm_cluster: {listed_few(bare)}."
    elif not any(name in clusters for name in names):
        id, reason = Id.METRICS_MISSING, f"No metric is this cluster's; slurm_cluster is {listed_few(clusters)}."
    else:
        return Verdict(counted(len(samples), "sample"))
    fix = "Check the URL. If the exporter does not add the label, add it by relabelling in the scrape."
    return Verdict(counted(len(samples), "sample"), [blocker(id, "slipway_verify.metrics_url", reason, fix)])
