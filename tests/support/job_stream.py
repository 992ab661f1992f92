"""A steady stream of submissions, cancellations and endings on a real cluster, and what became of each job."""

from dataclasses import dataclass
from typing import NamedTuple

# A job takes its time only on a worker that has the file. After a restore the workers are new, so it ends at once.
_STREAM = r"""
exec >/tmp/stream 2>/tmp/stream.errors </dev/null
submit() {
  id=$(sbatch --parsable -D /tmp -o /dev/null --mem=10 "${@:3}" --wrap "[ ! -e /tmp/slow ] || sleep $2")
  echo "$1 $id $(date +%s.%N)"
}
cancel() { scancel "$1"; echo "cancelled $1 $(date +%s.%N)"; }
submit long 9000
submit once 9000 --no-requeue
submit user-held 0 --hold
submit admin-held 0 --begin=now+1day && scontrol hold "$id"
submit array 0 --begin=now+1day --array=1-4 && scontrol uhold "${id}_2" && scancel "${id}_3"
submit commented 0 --begin=now+1day && scontrol update JobId="$id" AdminComment='a; "b" | $c'
waiting=()
for ((turn = 0; ; turn++)); do
  [ ! -e /tmp/stop ] || break
  submit waits 0 --begin=now+1day && waiting+=("$id")
  if ((${#waiting[@]} > 4)); then cancel "${waiting[0]}"; waiting=("${waiting[@]:1}"); fi
  case $((turn % 6)) in
    0) submit short 1 ;;
    1) submit cut 9000 && cut=$id ;;
    3) submit short 0 --array=1-2 ;;
    4) cancel "$cut" ;;
  esac
  sleep 0.7
done
scancel --user=$UID
touch /tmp/stopped
"""
OPEN = ("PENDING", "RUNNING", "SUSPENDED")
_STATES = dict(enumerate((*OPEN, "COMPLETED", "CANCELLED", "FAILED", "TIMEOUT", "NODE_FAIL"))) | {1024: "REQUEUED"}


class Run(NamedTuple):
    """A record. Times are seconds, or 0."""

    state: str
    start: int
    end: int
    name: str


class Queued(NamedTuple):
    state: str
    priority: int
    reason: str


@dataclass(frozen=True)
class Stream:
    site: object

    def start(self):
        self.site.on_workers("touch", "/tmp/slow")
        script = _STREAM.replace("'", r"'\''")
        self.site.slurm(f"rm -f /tmp/stop*; setsid bash -ec '{script}' >/dev/null 2>&1 </dev/null &")
        self.site.sandbox.wait_for("the stream", lambda: self.site.slurm("grep -s ^cancelled /tmp/stream || true"))

    def stop(self):
        """Each thing that was done, with the job's ID and the time at which Slurm had confirmed it."""
        self.site.slurm("touch /tmp/stop; timeout 60 bash -c 'until [ -e /tmp/stopped ]; do sleep 0.2; done'")
        self.site.sandbox.wait_for("an empty queue", lambda: not queue(self.site) and not unended(self.site))
        lines = map(str.split, self.site.slurm("cat /tmp/stream").splitlines())
        return [(what, int(id), float(when)) for what, id, when in lines]


def runs(site):
    """Each job's records by its ID, oldest first. sacct would leave out those that were never eligible."""
    columns = "id_job, state, time_start, time_end, job_name"
    found = {}
    for id, state, start, end, name in site.sql(f"SELECT {columns} FROM {site.job_table} ORDER BY time_submit"):
        found.setdefault(int(id), []).append(Run(_STATES[int(state)], int(start), int(end), name))
    return found


def queue(site):
    """By the names that squeue gives, with each task of an array by itself."""
    rows = (line.split("|") for line in site.slurm("squeue -hr -o '%i|%T|%Q|%r'").splitlines())
    return {name: Queued(state, int(priority), reason) for name, state, priority, reason in rows}


def queued_ids(site):
    return set(map(int, site.slurm("squeue -hr -o %A").split()))


def unended(site):
    return {id for id, rows in runs(site).items() if any(row.state in OPEN for row in rows)}
