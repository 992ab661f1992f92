---
- name: Find the clusters of the next wave  # noqa: run-once[task]
  slipway.slurm.fleet:
    places: "{{ lookup('slipway.slurm.results', 'wave_result') }}"
    operators: "{{ lookup('slipway.slurm.results', 'operator_info_result') }}"
    turns: "{{ lookup('slipway.slurm.results', 'site_result') }}"
  register: fleet_result
  run_once: true
