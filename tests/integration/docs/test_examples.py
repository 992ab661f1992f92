"""The inventories that the manual shows go through Ansible itself, as far as they can without a cluster."""

import json
import re
import subprocess

import pytest
import yaml

from sandbox.state import CHECKOUT

INVENTORIES = {path.parent.name: path.read_text() for path in CHECKOUT.glob("inventories/*/hosts.yml")} | {
    page.stem: text
    for page in (CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md"))
    for text in re.findall(r"^```yaml\n(slurm_clusters:.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    if "slipway_platform" in text
}


@pytest.mark.parametrize("name", sorted(INVENTORIES))
def test_an_inventory_renders(name, tmp_path):
    text = INVENTORIES[name]
    (tmp_path / "hosts.yml").write_text(text)
    variables = {**dict.fromkeys(re.findall(r"vault_\w+", text), "MARKER-secret"), "slipway_output_dir": str(tmp_path)}
    words = ["ansible-playbook", "-i", tmp_path / "hosts.yml", "slipway.slurm.render", "-e", json.dumps(variables)]
    done = subprocess.run(words, cwd=CHECKOUT, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    files = list(tmp_path.glob("*/*.yaml"))
    assert set(yaml.safe_load(text)["slurm_clusters"]["hosts"]) <= {path.parent.name for path in files}
    assert [path for path in files if "MARKER" in path.read_text()] == []
