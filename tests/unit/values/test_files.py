"""Reading, merging and writing files."""

import pytest
import yaml
from ansible_collections.slipway.slurm.plugins.module_utils._core.findings import Failure
from ansible_collections.slipway.slurm.plugins.module_utils._core.helm_values import read

from tests.support.values import assert_holds, found, migrated


def test_comments_follow_their_keys():
    _, text = migrated(
        """\
# Heading.

# The database.
moco:
  enabled: true
  mysqlCluster:
    replicas: 3  # one per zone
compute:
  volumes:
    # Datasets.
    - name: data  # big
  s6:
    # Runs first.
    mount:
      type: oneshot
      timeoutUp: 0x10
      script: |  # shell
        # Not a comment.
        mount -a
  dra:
    enabled: true  # for the pilot
global:
  volumes: [{name: "a # b"}]
# The end.
"""
    )
    for part in (
        "# Heading.\n\naccounting:\n  database:\n    # The database.\n    backend: moco\n",
        "    replicas: 3  # one per zone\n",
        "    # Datasets.\n    - name: data  # big\n",
        "    # Runs first.\n    - name: mount\n",
        "      timeoutUp: 0x10\n      script: |  # shell\n        # Not a comment.\n        mount -a\n",
        "# The end.\n",
        "# compute.dra.enabled:\n# for the pilot\n",
    ):
        assert part in text
    assert text.count("# Not a comment.") == 1


def test_order_is_kept():
    conversion, _ = migrated(
        "munge: {args: []}\nlogin: {env: [a], image: {tag: t}}\nmoco: {enabled: true}\njwt: {a: b}"
    )
    assert list(conversion.values)[:4] == ["munge", "login", "accounting", "jwt"]
    assert list(conversion.values["login"]["common"]["pod"]) == ["env", "image"]


def test_files_merge_as_in_helm():
    conversion, text = migrated(
        "compute:\n  ports: [1, 2]\n  umask: a  # first\n  labels: {a: b, c: d}\nmysql: {enabled: true}",
        "compute:\n  ports: [3]\n  umask: b  # second\n  labels: {a: null}\nmysql:",
    )
    assert_holds(conversion.values, "compute.ports: [3], compute.labels: {a: null, c: d}")
    assert "umask: b  # first  # second" in text
    assert [finding.path for finding in found(conversion, "section-erased")] == ["mysql"]


def test_a_change_to_one_alias_does_not_reach_another():
    _, text = migrated(
        """\
controller:
  resources: &small {requests: {cpu: 1}}
  volumes: &volumes [{name: own}]
munge:
  args: *volumes
  resources:
    <<: *small
    limits: {cpu: 2}
global:
  volumes: [{name: everyone}]
""",
        "controller: {resources: {requests: {cpu: 8}}}",
    )
    assert_holds(
        yaml.safe_load(text),
        "controller.volumes: [{name: everyone}, {name: own}], controller.resources.requests.cpu: 8,"
        " munge: {args: [{name: own}], resources: {requests: {cpu: 1}, limits: {cpu: 2}}}",
    )


def test_8x_text_comes_back_as_it_is():
    text = "---\naccounting:   {database: {backend: moco}}\nmunge: &a\n    args:\n    - yes   # odd\n"
    assert migrated(text)[1] == text


def test_numbers_keep_their_spelling_and_text_stays_text():
    _, text = migrated(
        "compute: {umask: 0022, cudaVersion: 12.80}\nmunge:\n  args: ['y', '1_0', 1:30, 2024-01-01]", major="7"
    )
    assert "umask: 0022, cudaVersion: 12.80" in text
    assert yaml.safe_load(text)["munge"]["args"] == ["y", "1_0", "1:30", "2024-01-01"]


def test_a_repeated_key_is_reported():
    conversion, _ = migrated("rest: {replicas: 2}\nrest: {enabled: true}\n")
    assert conversion.values["rest"] == {"enabled": True}
    assert found(conversion, "duplicate-key")[0].path == "file1.yaml, line 2"


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
DEEP_ALIAS = f"a: &a {'[' * 60}{']' * 60}\nb: {'[' * 60}*a{']' * 60}"


@pytest.mark.parametrize(
    ("text", "id", "line"),
    [
        ("a: 1\nb:\n\tpassword: hunter2\n", "invalid-yaml", 3),
        ("a:\n  b: 1\n password: hunter2\n", "invalid-yaml", 3),
        ("a: 1\npassword: *hunter2\n", "invalid-yaml", 2),
        ("a: 1\npassword: !hunter2\n", "invalid-yaml", 2),
        ("a: 1\npassword: hunter2\x00\n", "invalid-yaml", 2),
        ("a: 1\nb: {{ hunter2 }}\n", "invalid-yaml", 2),
        ("a: &a [*a]\n", "invalid-yaml", 1),
        ("a: 1\n---\nb: 2\n", "invalid-yaml", 3),
        ("- a\n", "invalid-yaml", 1),
        ("a: .nan\n", "invalid-yaml", 1),
        pytest.param("a: " + "[" * 1_000_000, "too-deep", 1, id="deep"),
        pytest.param(DEEP_ALIAS, "too-deep", 2, id="deep alias"),
        pytest.param(BOMB, "runaway-aliases", 15, id="bomb"),
    ],
)
def test_refusal_names_file_and_line_but_quotes_nothing(text, id, line):
    with pytest.raises(Failure) as failure:
        read("site.yaml", text)
    assert [(finding.id, finding.path) for finding in failure.value.findings] == [(id, f"site.yaml, line {line}")]
    assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize("line", ["\tb: 1", "  b:\xa01", "\xa0\xa0b: 1", "  b:\xa01\n  c: 2"])
def test_what_only_looks_like_a_space_is_named(line):
    with pytest.raises(Failure, match="line 2: The line has a tab or a no-break space"):
        read("site.yaml", f"a:\n{line}\n")


def test_nesting_at_the_limit_converts():
    conversion, text = migrated(f"{'{a: ' * 100}1{'}' * 100}")
    assert read("out", text).values == conversion.values
