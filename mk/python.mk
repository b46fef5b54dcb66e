# The CLI, run from the checkout, and the Python environment of the tests and linters.

VENV := $(BUILD)/venv
PYTHON := $(VENV)/bin/python
.PHONY: venv

all: $(BUILD)/bin/streammix

# With the user's own trees, make downloads nothing: the CLI gets its packages when first run.
$(BUILD)/bin/streammix: mk/streammix.in pyproject.toml
	@$(if $(and $(SPDK_DIR),$(FIO_SRC)),true,venv=$$(mk/venv.sh) && ln -sfn "$$venv" $(VENV))
	@sed -e 's|@ROOT@|$(CURDIR)|g' -e 's|@BUILD@|$(abspath $(BUILD))|g' $< >$@
	@chmod +x $@

venv:
	@venv=$$(mk/venv.sh dev) && ln -sfn "$$venv" $(VENV)
	@# The tests start the CLI hundreds of times, also where Python is told to keep no bytecode.
	@$(PYTHON) -m compileall -q cli rpc
