"""The baseline: what a cluster has before a rebuild, and how that compares with what it has afterwards."""

import zlib
from collections.abc import Iterator, Mapping

from ...._cluster.stored import StoredDocument, UnreadableDocument
from ...._core.findings import Finding, Id, hazard
from ...._core.wording import listed_as

JOBS, NEXT_JOB, RECORDS, ASSOCIATIONS, QOS, USERS = "jobs", "next-job-id", "records", "associations", "qos", "uids"
Baseline = Mapping[str, Mapping[str, str]]
"""By subject and then by name, what must not change."""
_NOUNS = {JOBS: "job", RECORDS: "table", ASSOCIATIONS: "association", QOS: "QoS name", USERS: "user"}
BASELINE = StoredDocument[Baseline](
    "baseline",
    "slipway-census",
    "census",
    lambda counted: {"census": counted},
    lambda fields: dict(fields["census"]),
    "and roll back with -e slipway_migrate_action=back",
)


def encode(baseline: Baseline) -> bytes:
    return zlib.compress(BASELINE.text(baseline).encode())


def decode(data: bytes) -> Baseline:
    """The baseline that `encode` gave. Raises UnreadableDocument."""
    try:
        return BASELINE.parse(zlib.decompress(data))
    except zlib.error:
        raise UnreadableDocument(f"It is not a whole baseline in format {BASELINE.format}.") from None


def differences(before: Baseline, after: Baseline) -> Iterator[Finding]:
    """Hazards for what was lost or changed among the subjects in `after`. What is new is no loss."""
    for subject, now in after.items():
        then = before[subject]
        if subject == NEXT_JOB:
            old, new = int(then[NEXT_JOB]), int(now[NEXT_JOB])
            said = [f"The next job ID was {old} and is {new}, so IDs would repeat"] if new < old else []
        else:
            lost = [name for name in then if name not in now]
            changed = [name for name in then if now.get(name, then[name]) != then[name]]
            if subject in (RECORDS, USERS):
                changed = [f"{name} (from {then[name]} to {now[name]})" for name in changed]
            groups = (("Lost", lost), ("Changed", changed))
            said = [f"{word}: {listed_as(names, _NOUNS[subject])}" for word, names in groups if names]
        if said:
            fix = "The partitions stay closed. Correct it and run again, or use -e slipway_migrate_action=back."
            yield hazard(Id.MIGRATION_DIFFERS, subject, ". ".join(said) + ".", fix, subject=subject, destroys_data=True)


def counts(baseline: Baseline) -> dict[str, object]:
    """The size of each subject, for the run's result."""
    rows = {name: int(value.partition(" ")[0]) for name, value in baseline.get(RECORDS, {}).items()}
    sizes = {subject: len(each) for subject, each in baseline.items()}
    return {**sizes, NEXT_JOB: int(baseline[NEXT_JOB][NEXT_JOB]), RECORDS: rows}
