# The bundle, which runs on any Linux; its container image; and sources for a build with no network.

BUNDLE_NAME := streammix-$(VERSION)-linux-$(shell uname -m)
BUNDLE_TREE := $(BUILD)/bundle/$(BUNDLE_NAME)
SAVED := $(BUILD)/sources
BUNDLED = $(shell find cli rpc job_templates docs mk README.md LICENSE -type f ! -name '*.pyc' 2>/dev/null)

.PHONY: bundle bundle-setup image sources

bundle: $(BUILD)/$(BUNDLE_NAME).tar.gz

image: $(BUILD)/$(BUNDLE_NAME).oci.tar

sources: $(SAVED)/spdk.tar.xz $(SAVED)/fio.tar.xz $(BUILD)/bin/streammix
	@venv=$$(mk/venv.sh) && "$$venv/bin/pip" download --quiet --dest $(SAVED)/python -r "$$venv/requirements.txt"
	@echo "Copy $(SAVED); docs/building.md says how to build from it."

bundle-setup:
	@mk/packages.sh bundle

# The cache has SPDK as it was before the build; a user's own tree has no such copy.
$(SAVED)/spdk.tar.xz: $(BUILD)/config.mk
	@tree=$(SPDK); [ ! -d "$${tree%-*}-source" ] || tree=$${tree%-*}-source; mk/bundle/save-source.sh "$$tree" $@

$(SAVED)/fio.tar.xz: $(BUILD)/config.mk
	@mk/bundle/save-source.sh $(FIO_TREE) $@

$(BUILD)/bundle/.complete: $(SAVED)/spdk.tar.xz $(SAVED)/fio.tar.xz $(BUILD)/fio-streammix.so \
		$(addprefix $(BUILD)/bin/,streammix streammix_tgt streammix_describe) $(BUNDLED) | bundle-setup
	@rm -rf $(@D)
	@mk/bundle/assemble.sh $(BUILD) $(FIO_TREE) $(SPDK) $(BUNDLE_TREE)
	@touch $@

# gzip, as the tar of a bare host may have no other.
$(BUILD)/$(BUNDLE_NAME).tar.gz: $(BUILD)/bundle/.complete
	@echo "  PACK $@"
	@tar -C $(<D) --owner=0 --group=0 --numeric-owner -I 'pigz -4' -cf $@ $(BUNDLE_NAME)

$(BUILD)/$(BUNDLE_NAME).oci.tar: $(BUILD)/$(BUNDLE_NAME).tar.gz
	@echo "  PACK $@"
	@mk/bundle/image.sh $(BUNDLE_TREE) $< $(VERSION) $@
