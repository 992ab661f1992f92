# PYTHON must be 3.11 or later. Targets that run pods need Linux and root.
PYTHON ?= python3
# The suites spend much of their time waiting for pods, so four suit two cores.
JOBS ?= 4
VENV := $(CURDIR)/.venv
CORES := $(CURDIR)/.venvs
export PATH := $(VENV)/bin:$(PATH)
# Container images often set it, and then each of the hundreds of playbook runs compiles the collection anew.
unexport PYTHONDONTWRITEBYTECODE

SUITES := $(filter-out _%,$(notdir $(patsubst %/,%,$(wildcard tests/e2e/*/))))
LONGEST := e2e-lifecycle integration e2e-migration e2e-verify molecule e2e-faults
ONLY ?= $(SUITES)
PARALLEL = $(MAKE) --no-print-directory --keep-going --jobs=$(JOBS) --output-sync=target

.PHONY: demo test quick lint unit integration e2e molecule soak conformance bench cores sanity reference install-sandbox

# Kubernetes and Helm trade memory for CPU time.
test e2e molecule soak: export GOGC ?= 500

demo: $(VENV)/.ready
	@python -m sandbox.demo

# The longest come first, so that the last minutes are not spent on one core. A goal that has to wait for the
# installation would go to the back.
test: install-sandbox
	@$(PARALLEL) --assume-old=install-sandbox $(LONGEST) $(filter-out $(LONGEST),$(SUITES:%=e2e-%)) lint unit

quick: $(VENV)/.ready
	@$(PARALLEL) integration lint unit

lint: $(VENV)/.ready
	ruff check .
	ruff format --check .
	mypy
	PYTHONPATH=.collections lint-imports --no-cache
	ansible-lint

unit integration: $(VENV)/.ready
	pytest -q -m "not soak" tests/$@

e2e: install-sandbox
	@$(PARALLEL) $(ONLY:%=e2e-%)

# The longest suite runs as two jobs.
e2e-lifecycle: upgrade-tests lifecycle-tests ;

upgrade-tests:
	pytest -q --durations=5 -m "not soak" tests/e2e/lifecycle/test_upgrade*.py

lifecycle-tests:
	pytest -q --durations=5 -m "not soak" tests/e2e/lifecycle --ignore-glob='*/test_upgrade*.py'

# A suite may have only soak tests, and then pytest exits with 5.
e2e-%:
	pytest -q --durations=5 -m "not soak" tests/e2e/$* || [ $$? = 5 ]

molecule: install-sandbox
	pytest -q --durations=5 tests/molecule

soak: install-sandbox
	$(if $(filter faults,$(ONLY)),pytest -q tests/integration/faults)
	$(if $(filter lifecycle,$(ONLY)),pytest -q -m soak tests/integration/slurm_conf)
	$(if $(filter stored,$(ONLY)),pytest -q -m soak tests/integration/stored)
	for suite in $(ONLY); do pytest -q -m soak tests/e2e/$$suite || [ $$? = 5 ] || exit; done

conformance: install-sandbox
	pytest -q tests/conformance

bench: $(VENV)/.ready
	python benchmarks/peer.py $(ARGS)

bench-%: install-sandbox
	python benchmarks/$*.py $(ARGS)

bench-backup bench-move: export SLIPWAY_SANDBOX = bench
bench-backup bench-move: bench-%: install-sandbox
	python -m sandbox up
	python -m sandbox exec python benchmarks/$*.py; ended=$$?; python -m sandbox down; exit $$ended

# `quick` on the oldest and the newest ansible-core that meta/runtime.yml claims, each with a Python from conda-forge.
cores: core-oldest core-newest
core-oldest: CORE := 2.16.20
core-oldest: CORE_PYTHON := 3.11
core-newest: CORE := 2.22.0
core-newest: CORE_PYTHON := 3.14
.PRECIOUS: $(CORES)/%/.ready

core-%: $(CORES)/%/.ready
	$(CORES)/$*/bin/ansible --version | grep --fixed-strings 'core $(CORE)'
	@$(MAKE) --no-print-directory quick VENV=$(CORES)/$*

$(CORES)/%/.ready: requirements.txt requirements-dev.txt Makefile
	rm -rf $(@D)
	micromamba create --yes --quiet --override-channels --channel conda-forge --prefix $(@D) python=$(CORE_PYTHON) pip
	$(@D)/bin/pip install --quiet --requirement requirements.txt ansible-core==$(CORE) \
	  $(foreach pin,$(shell grep -v -e ^-r -e ^ansible-core= requirements-dev.txt),'$(pin)')
	touch $@

# ansible-test needs a real copy of the collection, and the internet once.
sanity: $(VENV)/.ready
	rm -rf build/sanity
	ansible-galaxy collection install --force --collections-path build/sanity .
	cd build/sanity/ansible_collections/slipway/slurm && git init --quiet && ansible-test sanity --local

reference: $(VENV)/.ready
	PYTHONPATH=.collections python -m scripts.reference

install-sandbox: $(VENV)/.ready
	python -m sandbox install

$(VENV)/.ready: requirements.txt requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement requirements-dev.txt
	touch $@
