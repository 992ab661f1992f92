"""Times migrate_values against its targets: python benchmarks/values.py

A file of 2,000 lines takes under a second beyond an empty playbook, and ten times the size takes at most twelve
times as long. Each figure is the best of several runs, taken in turn.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

COLLECTIONS = Path(__file__).resolve().parents[1] / ".collections"
ROUNDS = 5

# Each takes a number. Together they are twenty lines.
NODE = """\
    # Rack {0}.
    rack-{0}:
      enabled: true
      replicas: 4  # one chassis
      definitions: [h100, cu128]
      nodeSelector: {{rack: r{0}}}
      resources:
        limits:
          memory: 900Gi
"""
PARTITION = "    team-{0}: Nodes=rack-{0} MaxTime=1-00:00:00 State=UP\n"
SERVICE = """\
    mount-{0}:
      type: oneshot
      timeoutUp: 30000
      dependencies: [base]
      script: |
        mount /data/{0}
"""
VOLUME = """\
    # Datasets of team {0}.
    - name: data-{0}
      persistentVolumeClaim:
        claimName: data-{0}
"""


def values(lines: int) -> str:
    sections = {"nodes": NODE, "partitions": PARTITION, "s6": SERVICE, "volumes": VOLUME}
    text = "global:\n  volumes: [{name: scratch, emptyDir: {}}]\nmoco:\n  enabled: true\ncompute:\n"
    for name, template in sections.items():
        text += f"  {name}:\n" + "".join(map(template.format, range(lines // 20)))
    return text


def playbook(folder: Path, *arguments: str) -> None:
    program = Path(sys.executable).with_name("ansible-playbook")
    environment = {**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(COLLECTIONS)}
    subprocess.run(
        [program, *arguments], cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=True
    )


def in_process(folder: Path, name: str) -> None:
    from ansible_collections.slipway.slurm.plugins.module_utils._ansible.task import Context
    from ansible_collections.slipway.slurm.plugins.modules.migrate_values import run

    outcome = run({"src": [str(folder / name)], "dest": str(folder / "slipway-out")}, Context())
    assert "values_file" in outcome.values


def best_times(folder: Path, runs: dict[str, Callable[[], None]]) -> dict[str, float]:
    best = dict.fromkeys(runs, float("inf"))
    for _ in range(ROUNDS):
        for name, run in runs.items():
            shutil.rmtree(folder / "slipway-out", ignore_errors=True)
            start = time.perf_counter()
            run()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def main() -> int:
    sys.path.insert(0, str(COLLECTIONS))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "empty.yml").write_text("- {hosts: localhost, gather_facts: false, tasks: []}\n")
        runs: dict[str, Callable[[], None]] = {"empty playbook": partial(playbook, folder, "empty.yml")}
        for lines in (2_000, 20_000):
            (folder / f"{lines}.yaml").write_text(values(lines))
            source = f"slipway_values_src={lines}.yaml"
            runs[f"playbook, {lines} lines"] = partial(playbook, folder, "slipway.slurm.migrate_values", "-e", source)
            runs[f"conversion alone, {lines} lines"] = partial(in_process, folder, f"{lines}.yaml")
        best = best_times(folder, runs)
    for name, seconds in best.items():
        print(f"{name:32}{seconds:6.2f} s")
    overhead = best["playbook, 2000 lines"] - best["empty playbook"]
    # Without Ansible's start, which would flatter the ratio.
    growth = best["conversion alone, 20000 lines"] / best["conversion alone, 2000 lines"]
    print(f"beyond an empty playbook: {overhead:.2f} s (target: under 1)")
    print(f"ten times the size: {growth:.1f} times as long (target: at most 12)")
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")
    return 0 if overhead < 1 and growth <= 12 else 1


if __name__ == "__main__":
    sys.exit(main())
