---
controller_schedules:
  - name: Slurm drift check
    description: Fails if a cluster differs from its description.
    organization: "{{ slurm_organization }}"
    unified_job_template: Slurm plan
    rrule: DTSTART:20260101T003000Z RRULE:FREQ=HOURLY;INTERVAL=6
    extra_data: {slipway_fail_on_drift: "true"}

  - name: Slurm nightly backup
    description: Fails for a cluster that has no slipway_backup.
    organization: "{{ slurm_organization }}"
    unified_job_template: Slurm backup
    rrule: DTSTART:20260101T020000Z RRULE:FREQ=DAILY;INTERVAL=1
