"""Turns fresh namespaces into a machine that a kubelet accepts, and that cannot change the host."""

import socket
from pathlib import Path

from sandbox.process import run
from sandbox.state import ADDRESS, INSIDE, NODE_NAME, State

_UNIFIED = Path("/sys/fs/cgroup/unified")

# The kubelet sets these for the whole host unless they already read as it wants.
_SYSCTLS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1000000,
    "kernel/keys/root_maxbytes": 25000000,
}


def isolate(state: State) -> None:
    _mask_files(state)
    # A host with both kinds of cgroups shows only version 2, as Slurm's images and newer kubelets expect.
    if _UNIFIED.is_mount():
        run("mount", "--bind", _UNIFIED, _UNIFIED.parent)
    # With read-only cgroups, pods stay in the caller's cgroup and make none.
    for line in Path("/proc/mounts").read_text().splitlines():
        _, target, kind, *_ = line.split()
        if kind in ("cgroup", "cgroup2") and Path(target).is_mount():
            run("mount", "-o", "remount,bind,ro", target)
    run("mount", "--make-rshared", "/")
    _network()


def _mask_files(state: State) -> None:
    run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", "/run")
    INSIDE.write_text(str(state.folder))
    for name in ("lib", "log"):
        (state.folder / name).mkdir(exist_ok=True)
        run("mount", "--bind", state.folder / name, f"/var/{name}")
    masks = {Path("/proc/sys", name): f"{value}\n" for name, value in _SYSCTLS.items()}
    masks[Path("/etc/hosts")] = f"127.0.0.1 localhost\n{ADDRESS} {NODE_NAME}\n"
    resolver = Path("/etc/resolv.conf").resolve()
    masks[resolver] = f"nameserver {ADDRESS}\nsearch svc.cluster.local cluster.local\n"
    if resolver.is_relative_to("/run"):
        resolver.parent.mkdir(parents=True, exist_ok=True)
        resolver.touch()
    for index, (target, text) in enumerate(masks.items()):
        if target.exists():
            mask = Path(f"/run/mask-{index}")
            mask.write_text(text)
            run("mount", "--bind", mask, target)


def _network() -> None:
    socket.sethostname(NODE_NAME)
    # The default route leads to a bridge with no ports. Service addresses need a route, and nothing can leave by it.
    steps = ("link set lo up", "link add node0 type bridge", f"address add {ADDRESS}/24 dev node0", "link set node0 up")
    run("ip", "-batch", "-", stdin="\n".join((*steps, "route add default dev node0\n")))
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
