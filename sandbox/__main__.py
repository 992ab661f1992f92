"""The command line."""

from sandbox import tools

tools.install_programs()
tools.install_host_packages()
