"""Adopted values give the same objects in SchedMD's own chart."""

import tarfile

import pytest
import yaml

from tests.support.adoption import SLINKY_RELEASES, assert_slinky_renders_the_same


@pytest.mark.parametrize("case", SLINKY_RELEASES)
def test_the_real_chart_renders_the_same(charts, tag, case):
    if tag < SLINKY_RELEASES[case][2]:
        pytest.skip("This chart does not have these values.")
    chart = charts / f"slurm-{tag}.tgz"
    with tarfile.open(chart) as archive:
        recorded = yaml.safe_load(archive.extractfile("slurm/values.yaml"))
    assert_slinky_renders_the_same(chart, tag, case, recorded)
    assert_slinky_renders_the_same(chart, tag, case)
