"""What `verify` checks, and as whom."""

from dataclasses import dataclass

from ..schema.containers import ListOf, Section
from ..schema.core import setting
from ..schema.scalars import FLAG, LABEL, MOUNT_PATH, TEXT, WORD, Choice, Count, Lines, Text

_USER = Text(r"(?![0-9]+$)\w[\w.@-]*\$?", "a user's name", "name")
_OPTIONS = ListOf(Text(r"--[a-z][a-z-]*(=[^\x00-\x1f]+)?", "one long option, such as --qos=debug", "option"), "", " ")
_HTTP = Text(r"http://[A-Za-z0-9.-]+(:[0-9]{1,4}|:[1-5][0-9]{4})?(/[!-~]*)?", "an http:// URL with no login", "URL")


@dataclass(frozen=True, kw_only=True)
class Nccl:
    min_bandwidth: int = setting(Count(1), "The lowest average bus bandwidth that passes, in GB/s.")
    command: str = setting(
        Lines(),
        "The job's script. It must print the summary of nccl-tests.",
        "srun --mpi=pmix /opt/nccl-tests/build/all_reduce_perf -b 512M -e 8G -f 2 -g 1",
    )
    nodes: int = setting(Count(1), "How many nodes it takes, with one task for each of their GPUs.", 2)
    partition: str | None = setting(WORD, "Its partition. Default: the first with enough GPU nodes.", None)


@dataclass(frozen=True, kw_only=True)
class CustomCheck:
    name: str = setting(LABEL, "The check's name in reports, and in `checks` and `skip`.")
    script: str = setting(Lines(), "A Bash script. The check passes if it exits with 0.")
    where: str = setting(
        Choice("login", "controller", "worker", "job"), "The pod that runs it, or a job. Default: login.", "login"
    )
    read_only: bool = setting(FLAG, "The script changes nothing, so the read-only level runs it. Not for jobs.", False)
    partition: str | None = setting(WORD, "The partition of a job. Default: Slurm's.", None)
    fix: str | None = setting(TEXT, "What the report advises when it fails.", None)


@dataclass(frozen=True, kw_only=True)
class Verify:
    level: str = setting(Choice("full", "read-only"), "`read-only` submits nothing. Check mode implies it.", "full")
    checks: tuple[str, ...] = setting(ListOf(WORD), "The checks or areas to run. Default: all.", ())
    skip: tuple[str, ...] = setting(ListOf(WORD), "The checks or areas to leave out.", ())
    user: str | None = setting(
        _USER, "Who submits the probe jobs. Default: the first user who may log in; with no directory, root.", None
    )
    partitions: tuple[str, ...] = setting(ListOf(WORD), "The partitions that get probe jobs. Default: all.", ())
    job_options: tuple[str, ...] = setting(_OPTIONS, "More sbatch options for probes, such as `--account=ops`.", ())
    folder: str | None = setting(MOUNT_PATH, "A shared folder for a probe's output. Default: the user's home.", None)
    patience: int = setting(Count(1), "Seconds that a probe may wait in the queue, or for its record.", 60)
    run_time: int = setting(Count(1), "Seconds that a probe job or a check of your own may run.", 300)
    stuck_after: int = setting(Count(1), "Seconds after which a job that is still completing is stuck.", 600)
    certificate_days: int = setting(Count(), "Warn when a certificate ends within this many days.", 14)
    segment: int | None = setting(Count(1), "The segment size for which the report counts capacity.", None)
    gpu: bool = setting(FLAG, "Run a job on a GPU.", False)
    nccl: Nccl | None = setting(Section(Nccl), "Run a NCCL bandwidth test.", None)
    metrics_url: str | None = setting(
        _HTTP, "Metrics that must carry `slurm_cluster`, in Prometheus' text format, as the pods reach them.", None
    )
    custom: tuple[CustomCheck, ...] = setting(ListOf(Section(CustomCheck), unique="name"), "Checks of your own.", ())
