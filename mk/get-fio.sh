#!/usr/bin/env bash
# Prints the path of a configured fio source tree, which it makes in the cache if needed.
#   get-fio.sh          the version of the installed fio ($FIO), headers only
#                       or, with FIO_ARCHIVE, that archive's, with its fio program built too
#   get-fio.sh SUITE    the version in that Debian suite, with its fio program built too
set -euo pipefail
# shellcheck source=mk/lib.sh
. "$(dirname "$0")/lib.sh"

archive='' is_installed=''
if [ $# -gt 0 ]; then
	suite=$1 name=fio-$1
elif [ -n "${FIO_ARCHIVE:-}" ]; then
	archive=$FIO_ARCHIVE name=fio-saved-$(archive_key FIO_ARCHIVE)
else
	is_installed=1
	suite=$(debian_codename)
	name=$("${FIO:-fio}" --version) || die "cannot run ${FIO:-fio}; install fio or set FIO="
fi
tree=$CACHE/$name log=$CACHE/$name.log

lock "$name"
if [ ! -e "$tree/.complete" ]; then
	rm -rf "$tree" "$tree.download" "$log"
	if [ -z "$archive" ]; then
		step "downloading fio's source from Debian $suite" "$log" debian_source "$suite" fio "$tree.download"
		archive=$(echo "$tree.download"/fio_*.orig.tar.?z)
	fi
	mkdir "$tree"
	tar -xf "$archive" -C "$tree" --strip-components=1 --no-same-owner || die "cannot unpack $archive"
	[ -e "$tree/FIO-VERSION-GEN" ] || die "$archive does not hold one folder with fio's source"
	rm -rf "$tree.download"
	cd "$tree"
	found=$(sed -n 's/^DEF_VER=//p' FIO-VERSION-GEN)
	[ -z "$is_installed" ] || [ "$found" = "$name" ] ||
		die "the installed fio is $name, but Debian $suite has the source of $found; set FIO_SRC= to the tree that yours was built from, or build another from FIO_ARCHIVE="
	echo "$found" >version
	step "configuring $found" "$log" ./configure --disable-native
	[ -n "$is_installed" ] || MAKEFLAGS='' step "building $found" "$log" make -j"$JOBS" OPTFLAGS='-g1 -ffast-math' fio
	touch .complete
fi
echo "$tree"
