#!/usr/bin/env bash
# setup.sh BUILD: find or make all that the build needs, and record it in BUILD/config.mk.
# That file changes only when the trees do, and then everything is rebuilt.
set -euo pipefail
here=$(dirname "$0")
# shellcheck source=mk/lib.sh
. "$here/lib.sh"
build=$1

"$here/packages.sh" build

if [ -n "${FIO_SRC:-}" ]; then
	[ -e "$FIO_SRC/fio.h" ] || die "FIO_SRC=$FIO_SRC is not a fio source tree: it has no fio.h"
	[ -e "$FIO_SRC/config-host.h" ] || die "FIO_SRC=$FIO_SRC is not configured: run ./configure there"
	fio_tree=$(realpath "$FIO_SRC")
else
	fio_tree=$("$here/get-fio.sh")
fi

if [ -n "${SPDK_DIR:-}" ]; then
	[ -e "$SPDK_DIR/build/lib/pkgconfig/spdk_nvme.pc" ] ||
		die "SPDK_DIR=$SPDK_DIR is not a built SPDK tree: it has no build/lib/pkgconfig/spdk_nvme.pc"
	[ -e "$SPDK_DIR/VERSION" ] || die "SPDK_DIR=$SPDK_DIR is not SPDK's source tree: it has no VERSION"
	is_known_spdk "$SPDK_DIR" || [ -n "${ANY_SPDK:-}" ] ||
		die "SPDK_DIR=$SPDK_DIR has SPDK $(cat "$SPDK_DIR/VERSION"), and streammix is made for $SPDK_OLDEST to $SPDK_NEWEST; ANY_SPDK=1 tries it all the same"
	spdk_tree=$(realpath "$SPDK_DIR")
else
	spdk_tree=$("$here/get-spdk.sh" "$fio_tree")
fi

# The engine only loads into the fio that it was built for: a tree's own, if that has been built.
fio=${FIO:-}
[ -n "$fio" ] || [ ! -x "$fio_tree/fio" ] || fio=$fio_tree/fio
fio=$(command -v "${fio:-fio}" || true)
if [ -e "$fio_tree/FIO-VERSION-FILE" ]; then
	fio_version=$(sed 's/^FIO_VERSION = //' "$fio_tree/FIO-VERSION-FILE")
else
	fio_version=$(sed -n 's/^DEF_VER=//p' "$fio_tree/FIO-VERSION-GEN")
fi

# Its version does not tell Ceph's fork from upstream, but this RPC does.
spdk_fork=
! grep -qs nvmf_get_ctrl_io_stats "$spdk_tree/lib/nvmf/nvmf_rpc.c" || spdk_fork=Ceph

mkdir -p "$build/bin"
ln -sfn "$spdk_tree" "$build/spdk"
[ -z "$fio" ] || ln -sfn "$(realpath "$fio")" "$build/fio"
config="SPDK := $spdk_tree
SPDK_FORK := $spdk_fork
FIO_TREE := $fio_tree
FIO_VERSION := $fio_version"
[ "$(cat "$build/config.mk" 2>/dev/null)" = "$config" ] || echo "$config" >"$build/config.mk"
