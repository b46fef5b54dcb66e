#!/usr/bin/env bash
# Prints the path of a configured fio source tree, which it makes in the cache if needed.
#   get-fio.sh          the version of the installed fio ($FIO), headers only
#   get-fio.sh SUITE    the version in that Debian suite, with its fio program built too
set -euo pipefail
# shellcheck source=mk/lib.sh
. "$(dirname "$0")/lib.sh"

if [ $# -gt 0 ]; then
	suite=$1 name=fio-$1
else
	suite=$(debian_codename)
	name=$("${FIO:-fio}" --version) || die "cannot run ${FIO:-fio}; install fio or set FIO="
fi
tree=$CACHE/$name log=$CACHE/$name.log

lock "$name"
if [ ! -e "$tree/.complete" ]; then
	rm -rf "$tree" "$tree.download" "$log"
	step "downloading fio's source from Debian $suite" "$log" debian_source "$suite" fio "$tree.download"
	mkdir "$tree"
	tar -xf "$tree.download"/fio_*.orig.tar.?z -C "$tree" --strip-components=1
	rm -rf "$tree.download"
	cd "$tree"
	found=$(sed -n 's/^DEF_VER=//p' FIO-VERSION-GEN)
	[ $# -gt 0 ] || [ "$found" = "$name" ] ||
		die "the installed fio is $name, but Debian $suite has the source of $found; set FIO_SRC= to the tree that yours was built from"
	echo "$found" >version
	step "configuring $found" "$log" ./configure --disable-native
	[ $# -eq 0 ] || step "building $found" "$log" make -j"$JOBS" fio
	touch .complete
fi
echo "$tree"
