---
- name: Find the clusters of the next wave  # noqa: run-once[task]
  slipway.slurm.fleet:
    places: "{{ lookup('slipway.slurm.results', 'wave_result') }}"
    operators: "{{ lookup('slipway.slurm.results', 'wishes_result') }}"
    turns: "{{ lookup('slipway.slurm.results', 'turn_result') }}"
  register: fleet_result
  run_once: true
