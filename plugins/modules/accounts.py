DOCUMENTATION = r"""
module: accounts
short_description: Bring a Slurm cluster's accounts, users and QoS to their description
version_added: 0.1.0
description:
  - Applies the section C(accounts) of the description, which holds the account tree, its users and directory groups,
    coordinators, fairshare, limits and QoS.
  - What is listed is made exact, so a limit that was set by hand is taken away. What is not listed stays, unless
    C(prune) is set. Pruning spares root and whatever a job uses.
  - Reads everything in one call, writes only what differs, and reads again to confirm it.
  - Does nothing, and asks Kubernetes nothing, where the section is empty.
  - The slurm.conf keys that enforce the limits are written by M(slipway.slurm.cluster), from the same description.
extends_documentation_fragment:
  - slipway.slurm.description
  - slipway.slurm.connection.attributes
"""

EXAMPLES = r"""
- name: Converge the current host's accounts
  slipway.slurm.accounts:
    description: "{{ lookup('slipway.slurm.description') }}"
    inventory_name: "{{ inventory_hostname }}"

- name: Give a team an account with at most 16 GPUs
  slipway.slurm.accounts:
    description:
      name: research
      platform: slinky
      version: "1.2.1"
      nodes:
        - {name: h100, count: 4, gpus: 8}
      database: {backend: mariadb}
      accounts:
        accounts:
          - name: physics
            users: [alice, bob]
            limits:
              GrpTRES: {gres/gpu: 16}
"""

RETURN = r"""
changes:
  description:
    - Each object that changes, with C(action), C(kind), C(namespace), C(name), C(impact) and C(detail).
    - The kinds are C(SlurmQos), C(SlurmAccount), C(SlurmUser) and C(SlurmAssociation), whose name is
      C(ACCOUNT/USER) or C(ACCOUNT/USER/PARTITION). C(SlurmController) stands for a reload of slurmctld.
  returned: always
  type: list
  elements: dict
findings:
  description: Each problem, with C(id), C(severity), C(path), C(reason) and C(fix).
  returned: always
  type: list
  elements: dict
"""

from ..module_utils._ansible.described_task import Context, Description, Operation, Outcome, Params, described_task
from ..module_utils._features.accounts.operation import accounts


def run(params: Params, context: Context, description: Description) -> Operation | Outcome:
    return accounts(context, description) if description.accounts.described else Outcome()


TASK = described_task(run)

if __name__ == "__main__":
    TASK.main()
