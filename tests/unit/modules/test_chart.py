"""How a chart is named in findings."""

import pytest
from ansible_collections.slipway.slurm.plugins.module_utils._kubernetes.release import Chart


@pytest.mark.parametrize(
    ("ref", "label"),
    [
        ("https://me:token@example.org/slurm.tgz?X-Amz-Signature=abc", "https://example.org/slurm.tgz"),
        ("oci://example.org/charts/slurm", "oci://example.org/charts/slurm"),
        ("charts/what?@home", "charts/what?@home"),
    ],
)
def test_its_label_has_no_credential(ref, label):
    assert Chart(ref).label == label
