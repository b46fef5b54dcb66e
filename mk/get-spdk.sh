#!/usr/bin/env bash
# get-spdk.sh FIO_SRC [CONFIGURE_FLAG...]
# Prints the path of a built SPDK tree, which it makes in the cache if needed.
#
# Debian has no SPDK package, but its source package "ceph" carries Ceph's fork of it, with DPDK and isa-l.
# That package's version moves, so no checksum is held against it; apt checks the archive's signature.
# SPDK_ARCHIVE stands in for the download: that package's archive, or one of an SPDK tree.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
# shellcheck source=mk/lib.sh
. "$here/lib.sh"

fio_src=$1
flags=(--with-rdma --with-fio="$fio_src" --disable-tests --disable-unit-tests --without-vhost
	--without-virtio --without-iscsi-initiator --without-nvme-cuse --without-vfio-user
	--without-crypto "${@:2}")
[ "$(uname -m)" != x86_64 ] || flags+=(--target-arch=x86-64-v2)

key=$SPDK_OLDEST
[ -z "${SPDK_ARCHIVE:-}" ] || key=saved-$(archive_key SPDK_ARCHIVE)
name=spdk-$key-$(echo "${flags[*]}" | sha256sum | cut -c 1-8)
tree=$CACHE/$name log=$CACHE/$name.log source=$CACHE/spdk-$key-source

unpack() {
	local part=(--strip-components=1)
	[[ $(tar -tf "$1" | head -n 1) != ceph* ]] || part=(--strip-components=5 --wildcards '*/src/nvmeof/gateway/spdk/*')
	rm -rf "$source.part"
	mkdir "$source.part"
	tar -xf "$1" -C "$source.part" --no-same-owner "${part[@]}" || return
	if [ ! -e "$source.part/VERSION" ] || [ ! -e "$source.part/dpdk/VERSION" ]; then
		echo "$1 has no SPDK with DPDK in it; GitHub's archives leave the submodules out"
		return 1
	fi
	printf '%s\n' $SPDK_OLDEST "$(cat "$source.part/VERSION")" | sort -CV && return
	echo "$1 has SPDK $(cat "$source.part/VERSION"), and streammix needs $SPDK_OLDEST or later"
	return 1
}

download() {
	local suite
	for suite in forky sid; do
		debian_source $suite ceph "$source.download-$suite" &&
			unpack "$source.download-$suite"/ceph_*.orig.tar.?z && return
	done
	echo "found no SPDK in Debian; give a source archive with SPDK_ARCHIVE=, or a built tree with SPDK_DIR="
	return 1
}

get_source() {
	if [ -n "${SPDK_ARCHIVE:-}" ]; then
		step "unpacking $SPDK_ARCHIVE" "$log" unpack "$SPDK_ARCHIVE"
	else
		step "downloading SPDK (250 MB, in Debian's ceph source package)" "$log" download
	fi
	is_known_spdk "$source.part" ||
		say "SPDK $(cat "$source.part/VERSION") is newer than any that streammix was tried with ($SPDK_NEWEST); if the build fails, give an older one with SPDK_ARCHIVE="
	# The one change to SPDK: the lib/nvmf of Ceph's fork logs to a component that only its RBD module registers.
	if grep -rqs 'LOG(reservation' "$source.part/lib/nvmf" &&
		! grep -rqs 'SPDK_LOG_REGISTER_COMPONENT(reservation)' "$source.part/lib/nvmf"; then
		echo 'SPDK_LOG_REGISTER_COMPONENT(reservation)' >>"$source.part/lib/nvmf/nvmf.c"
	fi
	rm -rf "$source".download-*
	mv "$source.part" "$source"
}

[ -e "$tree/.complete" ] || lock spdk
if [ ! -e "$tree/.complete" ]; then
	# DPDK's build needs the Python that has pyelftools. An outer make's flags are not meant for this one.
	export PATH=/usr/bin:$PATH
	unset MAKEFLAGS MFLAGS MAKELEVEL
	[ -d "$source" ] || get_source
	# A build that was cut off can leave half-written objects that look current: start it again.
	rm -rf "$tree" "$log"
	cp -a "$source" "$tree"
	cd "$tree"
	# Since 26.05, a header is generated with these.
	if grep -qs rpc_autogen include/Makefile; then "$here/packages.sh" spdk-26.05; fi
	step "configuring SPDK" "$log" ./configure "${flags[@]}"
	step "building SPDK with DPDK and isa-l, once (about 5 minutes on two cores)" "$log" make -j"$JOBS"
	touch .complete
fi
echo "$tree"
