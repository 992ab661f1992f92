---
# The plan's job sets the artifact slipway_plans. AWX hands it to the later jobs, which refuse any change beyond it.
slurm_workflow: &workflow
  organization: "{{ slurm_organization }}"
  ask_limit_on_launch: true
  allow_simultaneous: true
  survey_enabled: true

slurm_plan_node: &plan
  identifier: plan
  unified_job_template: Slurm plan
  diff_mode: true
  success_nodes: [approve]

slurm_approval_node: &approve
  identifier: approve
  approval_node:
    name: Approve the plan
    description: Read the output of the job Slurm plan first.
    timeout: 86400
  success_nodes: [apply]

slurm_verify_node: &verify
  identifier: verify
  unified_job_template: Slurm verify

controller_workflows:
  - <<: *workflow
    name: Slurm create with approval
    description: Plans, waits for approval, creates and verifies.
    survey_spec:
      name: ""
      description: ""
      spec:
        - "{{ slurm_questions.allow }}"
    simplified_workflow_nodes:
      - *plan
      - *approve
      - {identifier: apply, unified_job_template: Slurm create, success_nodes: [verify]}
      - *verify

  - <<: *workflow
    name: Slurm upgrade with approval
    description: Plans, waits for approval, upgrades and verifies.
    survey_spec:
      name: ""
      description: ""
      spec:
        - "{{ slurm_questions.allow }}"
    simplified_workflow_nodes:
      - *plan
      - *approve
      - {identifier: apply, unified_job_template: Slurm upgrade, success_nodes: [verify]}
      - *verify

  - <<: *workflow
    name: Slurm migrate with approval
    description: Plans, waits for approval, migrates and verifies.
    survey_spec:
      name: ""
      description: ""
      spec:
        - "{{ slurm_questions.confirm }}"
        - "{{ slurm_questions.allow }}"
    simplified_workflow_nodes:
      - *plan
      - *approve
      - {identifier: apply, unified_job_template: Slurm migrate, success_nodes: [verify]}
      - *verify

  - <<: *workflow
    name: Slurm site with approval
    description: Plans, waits for approval, then takes each cluster to its description in waves and verifies it.
    survey_spec:
      name: ""
      description: ""
      spec:
        - "{{ slurm_questions.may_migrate }}"
        - "{{ slurm_questions.allow }}"
    simplified_workflow_nodes:
      - *plan
      - *approve
      - {identifier: apply, unified_job_template: Slurm site}
