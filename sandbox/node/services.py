"""The rest of the control plane, cluster DNS and the chart server."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from sandbox.node.runtime import POD_NETWORK
from sandbox.process import Daemons
from sandbox.standin.hostnames import HOSTS
from sandbox.state import ADDRESS, State
from sandbox.tools import program

# Names outside the cluster do not exist, so an image that is not loaded fails at once.
_COREFILE = """\
cluster.local:53 in-addr.arpa:53 {{
  hosts {hosts} {{
    ttl 1
    reload 1s
    fallthrough
  }}
  kubernetes cluster.local in-addr.arpa {{
    kubeconfig {kubeconfig} sandbox
    ttl 1
  }}
}}
sandbox.test:53 {{
  template IN A {{
    answer "{{{{ .Name }}}} 60 IN A {address}"
  }}
  template ANY ANY {{
    rcode NOERROR
  }}
}}
.:53 {{
  template ANY ANY {{
    rcode NXDOMAIN
  }}
}}
"""


def start_controllers(daemons: Daemons, state: State) -> None:
    api = state.api
    access = f"--kubeconfig={api.system_kubeconfig}"
    alone = (access, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=200", "--kube-api-burst=400")
    daemons.start(
        *("kube-controller-manager", program("kube-controller-manager"), *alone),
        *(f"--service-account-private-key-file={api.signing_key}", f"--root-ca-file={api.ca_file}"),
        "--flex-volume-plugin-dir=/var/lib/kubelet/volume-plugins",
        # A busy host must not pass for a lost node.
        "--node-monitor-grace-period=1h",
    )
    # The scheduler can miss that a claim was bound, and by default looks at its pod again only after five minutes.
    daemons.start("kube-scheduler", program("kube-scheduler"), *alone, "--pod-max-in-unschedulable-pods-duration=5s")
    daemons.start(
        *("kube-proxy", program("kube-proxy"), access, "--proxy-mode=nftables", f"--cluster-cidr={POD_NETWORK}"),
        *("--conntrack-max-per-core=0", "--oom-score-adj=0"),
    )
    corefile = state.folder / "Corefile"
    corefile.write_text(_COREFILE.format(kubeconfig=api.system_kubeconfig, hosts=HOSTS, address=ADDRESS))
    daemons.start("coredns", program("coredns"), "-conf", corefile)


def serve_charts(folder: Path) -> None:
    server = ThreadingHTTPServer((ADDRESS, 80), partial(SimpleHTTPRequestHandler, directory=str(folder)))
    threading.Thread(target=server.serve_forever, args=(3600,), daemon=True).start()
