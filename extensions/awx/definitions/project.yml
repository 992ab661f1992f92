---
controller_execution_environments:
  - name: Slurm
    image: "{{ slurm_image }}"
    pull: missing

controller_projects:
  - name: Slurm
    organization: "{{ slurm_organization }}"
    scm_type: git
    scm_url: "{{ slurm_project_url }}"
    scm_update_on_launch: true
    wait: true

controller_inventories:
  - name: Slurm
    organization: "{{ slurm_organization }}"

controller_inventory_sources:
  - name: Slurm
    organization: "{{ slurm_organization }}"
    inventory: Slurm
    source: scm
    source_project: Slurm
    source_path: "{{ slurm_inventory_path }}"
    execution_environment: Slurm
    # Without these, a cluster or setting that is deleted in Git would live on in AWX.
    overwrite: true
    overwrite_vars: true
    update_on_launch: true
