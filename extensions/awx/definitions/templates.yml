---
# An answer beats the inventory, even an empty one. So no survey of a described cluster asks for one of its settings.
slurm_questions:
  allow:
    variable: slipway_also_allow
    question_name: Hazards to accept in this run
    question_description: With commas, the entries that a refusal gave for slipway_allow.
    type: text
    required: false
  confirm:
    variable: slipway_confirm
    question_name: Clusters to act on
    question_description: Their inventory names, with commas. Any other is refused.
    type: text
    required: true
  may_migrate:
    variable: slipway_confirm
    question_name: Clusters that may be migrated
    question_description: Their inventory names, with commas.
    type: text
    required: false
  nodes:
    variable: slipway_drain_nodes
    question_name: Nodes
    question_description: A host list such as cpu-[0-3], or ALL. With no nodes and no groups, resume takes every node.
    type: text
    required: false
  groups:
    variable: slipway_drain_groups
    question_name: Node groups
    question_description: With commas.
    type: text
    required: false

slurm_template: &template
  organization: "{{ slurm_organization }}"
  project: Slurm
  inventory: Slurm
  execution_environment: Slurm
  job_type: run
  ask_job_type_on_launch: true
  ask_diff_mode_on_launch: true
  # A cluster's Lease refuses a second run, so one long upgrade need not hold up the other clusters.
  allow_simultaneous: true
  survey_enabled: true

slurm_fleet_template: &fleet
  <<: *template
  credentials: "{{ slurm_credentials }}"
  ask_limit_on_launch: true

controller_templates:
  - <<: *fleet
    name: Slurm site
    description: Creates, upgrades or migrates each cluster as it needs, in waves, and verifies it.
    playbook: playbooks/site.yml
    survey_spec:
      name: ""
      description: ""
      spec:
        - "{{ slurm_questions.may_migrate }}"
        - "{{ slurm_questions.allow }}"

  - <<: *fleet
    name: Slurm plan
    description: Says what a run would change and cost.
    playbook: playbooks/plan.yml
    survey_spec:
      name: ""
      description: ""
      spec:
        - variable: slipway_fail_on_drift
          question_name: Fail if anything would change
          type: multiplechoice
          choices: ["true", "false"]
          default: "false"
          required: true
        - "{{ slurm_questions.allow }}"

  - <<: *fleet
    name: Slurm create
    description: Creates the clusters, or brings them to their descriptions.
    playbook: playbooks/create.yml
    survey_spec:
      name: ""
      description: ""
      spec:
        - "{{ slurm_questions.allow }}"

  - <<: *fleet
    name: Slurm upgrade
    description: Moves the clusters to their described versions.
    playbook: playbooks/upgrade.yml
    survey_spec:
      name: ""
      description: ""
      spec:
        - "{{ slurm_questions.allow }}"

  - <<: *fleet
    name: Slurm migrate
    description: Moves a database, a directory or SUNK's major release.
    playbook: playbooks/migrate.yml
    survey_spec:
      name: ""
      description: ""
      spec:
        - "{{ slurm_questions.confirm }}"
        - variable: slipway_migrate_action
          question_name: Action
          question_description: Go on, roll back an unfinished phase, or delete what was kept of the source.
          type: multiplechoice
          choices: [forward, back, clean_up]
          default: forward
          required: true
        - "{{ slurm_questions.allow }}"

  - <<: *fleet
    name: Slurm verify
    description: Runs jobs as a user would. The job type Check only reads.
    playbook: playbooks/verify.yml
    survey_spec:
      name: ""
      description: ""
      spec:
        - "{{ slurm_questions.allow }}"

  - <<: *fleet
    name: Slurm backup
    description: Saves the records, the state and the keys.
    playbook: playbooks/backup.yml
    survey_spec:
      name: ""
      description: ""
      spec:
        - "{{ slurm_questions.allow }}"

  - <<: *fleet
    name: Slurm restore
    description: Puts a backup back.
    playbook: playbooks/restore.yml
    survey_spec:
      name: ""
      description: ""
      spec:
        - "{{ slurm_questions.confirm }}"
        - variable: slipway_restore_from
          question_name: Backup
          question_description: Its name, or latest. With no answer, the job lists the newest and stops.
          type: text
          required: false
        - "{{ slurm_questions.allow }}"

  - <<: *fleet
    name: Slurm drain
    description: Takes nodes out of service.
    playbook: playbooks/drain.yml
    survey_spec:
      name: ""
      description: ""
      spec:
        - "{{ slurm_questions.nodes }}"
        - "{{ slurm_questions.groups }}"
        - variable: slipway_drain_reason
          question_name: Reason
          question_description: For those who read sinfo.
          type: text
          required: false
        - variable: slipway_drain_wait
          question_name: Wait for the jobs to end
          type: multiplechoice
          choices: ["true", "false"]
          default: "true"
          required: true

  - <<: *fleet
    name: Slurm release_jobs
    description: Releases the jobs that a restore has held.
    playbook: playbooks/release_jobs.yml
    survey_spec:
      name: ""
      description: ""
      spec:
        - "{{ slurm_questions.allow }}"

  - <<: *fleet
    name: Slurm resume
    description: Puts the nodes that were drained back in service.
    playbook: playbooks/resume.yml
    survey_spec:
      name: ""
      description: ""
      spec:
        - "{{ slurm_questions.nodes }}"
        - "{{ slurm_questions.groups }}"

  - <<: *fleet
    name: Slurm rotate
    description: Replaces credentials.
    playbook: playbooks/rotate.yml
    survey_spec:
      name: ""
      description: ""
      spec:
        - variable: slipway_rotate
          question_name: Credentials
          type: multiselect
          choices: [database_password, jwt_key, scim_token, ldap_password]
          required: true
        - "{{ slurm_questions.allow }}"

  - <<: *fleet
    name: Slurm destroy
    description: Removes the clusters, and keeps their data.
    playbook: playbooks/destroy.yml
    survey_spec:
      name: ""
      description: ""
      spec:
        - "{{ slurm_questions.confirm }}"
        - variable: slipway_purge
          question_name: Delete for good
          question_description: With commas, any of claims, keys, namespace, operator and crds, or Kind/name.
          type: text
          required: false
        - "{{ slurm_questions.allow }}"

  - <<: *fleet
    name: Slurm render
    description: Gives the values or the manifest in the artifact slipway_files.
    playbook: playbooks/render.yml
    survey_spec:
      name: ""
      description: ""
      spec:
        - "{{ slurm_questions.allow }}"

  - <<: *fleet
    name: Slurm rehearsal
    description: Copies a backup without its keys, for a rehearsal in the sandbox.
    playbook: playbooks/rehearsal.yml
    survey_spec:
      name: ""
      description: ""
      spec:
        - variable: slipway_restore_from
          question_name: Backup
          question_description: Its name, or latest.
          type: text
          default: latest
          required: true

  - <<: *template
    name: Slurm adopt
    description: Gives the description of a cluster that runs in the artifact slipway_files.
    playbook: playbooks/adopt.yml
    credentials: "{{ slurm_credentials }}"
    extra_vars: {slipway_hosts: localhost}
    survey_spec:
      name: ""
      description: ""
      spec:
        - variable: slipway_namespace
          question_name: Namespace
          question_description: Needed where several clusters run.
          type: text
          required: false
        - variable: slipway_name
          question_name: Cluster
          question_description: Needed where a namespace has several.
          type: text
          required: false
        - variable: slipway_adopt_values
          question_name: Values files
          question_description: Those of an Argo CD Application, as paths in the project, with commas.
          type: text
          required: false

  - <<: *template
    name: Slurm migrate_values
    description: Converts SUNK 7.x values files to 8.x.
    playbook: playbooks/migrate_values.yml
    survey_spec:
      name: ""
      description: ""
      spec:
        - variable: slipway_values_src
          question_name: Values files
          question_description: Paths in the project, with commas, in the order that Helm gets them.
          type: text
          required: true
        - variable: slipway_output_dir
          question_name: Output folder
          question_description: On a volume that SLIPWAY_KEPT_FOLDERS names.
          type: text
          required: true
        - variable: slipway_values_target
          question_name: SUNK release
          type: text
          default: 8.0.0
          required: false
        - variable: slipway_values_release
          question_name: Helm release
          type: text
          default: slurm
          required: false
        - variable: slipway_values_namespace
          question_name: Namespace
          type: text
          default: tenant-slurm
          required: false
        - variable: slipway_values_login_groups
          question_name: Login groups
          question_description: With commas. Without one, 8.x runs no login pod.
          type: text
          required: false
        - variable: slipway_values_keep_behaviour
          question_name: Keep the defaults of 7.x
          type: multiplechoice
          choices: ["true", "false"]
          default: "true"
          required: true
