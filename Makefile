PYTHON ?= python3
VENV = .venv
# `make deploy` and `make destroy` read STACK, ALLOW, MODEL and PARAMETERS. docs/deploying.md explains them.

.PHONY: demo test lint serve deploy destroy requirements

demo: $(VENV)/local.installed
	$(VENV)/bin/mergemend demo

# Three workers keep two cores busy, since a run on the embedded stack spends part of its time waiting.
test: $(VENV)/dev.installed
	$(VENV)/bin/pytest -q -n 3 --dist worksteal $(PYTEST_FLAGS)

lint: $(VENV)/dev.installed
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
	AWS_EC2_METADATA_DISABLED=true $(VENV)/bin/cfn-lint template.yaml

serve: $(VENV)/local.installed
	rm -rf .cache/serve
	$(VENV)/bin/python -m mergemend.local.serve .cache/serve

deploy destroy: $(VENV)/local.installed .venv-sam/installed
	PATH="$(CURDIR)/.venv-sam/bin:$$PATH" $(VENV)/bin/python deploy/stack.py $@

$(VENV)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "mergemend needs Python 3.11 or newer: set PYTHON")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/local.installed: pyproject.toml requirements/dev.txt | $(VENV)/bin/pip
	$(VENV)/bin/pip install -q -c requirements/dev.txt -e ".[local]"
	touch $@

$(VENV)/dev.installed: $(VENV)/local.installed
	$(VENV)/bin/pip install -q -r requirements/dev.txt
	touch $@

.venv-%/installed: requirements/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q -r $<
	touch $@

UV ?= uv
COMPILE = $(UV) pip compile -q --no-header --no-annotate
DEPLOYED = --python-version 3.13 --python-platform x86_64-manylinux_2_34 -c requirements/dev.txt

# Needs uv. Add UPGRADE=--upgrade to move the pins.
requirements:
	$(COMPILE) $(UPGRADE) --universal --python-version 3.11 pyproject.toml --extra local --group dev -o requirements/dev.txt
	$(COMPILE) $(DEPLOYED) --group functions -o layers/core/requirements.txt
	$(COMPILE) $(DEPLOYED) pyproject.toml -o functions/agent/requirements.txt
	for tool in sam checkov lockfiles runtime; do \
	  $(COMPILE) $(UPGRADE) --universal --python-version 3.11 --group $$tool -o requirements/$$tool.txt || exit; done
