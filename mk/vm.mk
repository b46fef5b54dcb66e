# The tests that need RDMA, the kernel's NVMe-oF or root, in an emulated guest; and the soak test.

VM_TESTS ?= test/fabric test/vm
SOAK_MINUTES ?= 30
export VM_KVM VM_SECONDS

# Every file that Python opens or compiles is slow in the guest: load no plugin that is not needed,
# and collect once out here first, which leaves the compiled modules for the guest to find.
VM_PYTEST = env -u PYTHONDONTWRITEBYTECODE STREAMMIX_BUILD=$(abspath $(BUILD)) PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 \
	$(PYTHON) -m pytest -p pytest_timeout -p no:cacheprovider

.PHONY: test-vm vm-setup soak

vm-setup: venv
	@mk/packages.sh vm
	@mk/vm-kernel.sh >/dev/null

test-vm: all vm-setup $(SLOW_EXIT) $(if $(filter test/vm test/vm/test_bundle.py%,$(VM_TESTS)),$(BUILD)/bundle/.complete)
	@$(VM_PYTEST) --collect-only -q $(VM_TESTS) >$(BUILD)/vm-tests.txt || { cat $(BUILD)/vm-tests.txt; exit 1; }
	@exec setpriv --pdeathsig TERM mk/vm-run.sh "$$(mk/vm-kernel.sh)" $(BUILD)/vm \
		$(VM_PYTEST) --basetemp=/run/pytest -v $(VM_TESTS)

soak: all venv
	SOAK_MINUTES=$(SOAK_MINUTES) $(PYTEST) -s --timeout=0 test/fabric/soak_failovers.py test/fabric/soak.py
