# make install and make uninstall; docs/install.md lists what goes where.

PREFIX ?= /usr/local
# fio finds "ioengine=streammix" only in the loader's own folders, and /usr/local/lib is not one.
SYSTEM_LIBDIR = $(lastword /usr/lib $(shell ld.so --help 2>/dev/null | sed -n 's/(system search path)//p'))
LOADER_DIR ?= $(if $(filter /usr /usr/ /usr/local /usr/local/,$(PREFIX)),$(SYSTEM_LIBDIR))

.PHONY: install uninstall

install uninstall: export PREFIX := $(PREFIX)
install uninstall: export DESTDIR := $(DESTDIR)
install uninstall: export LOADER_DIR := $(LOADER_DIR)

install: all
	@mk/install.sh install $(BUILD) $(FIO_TREE)

uninstall:
	@mk/install.sh uninstall
