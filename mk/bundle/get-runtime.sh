#!/usr/bin/env bash
# get-runtime.sh PACKAGE...
# Prints the path of a folder in the cache with these Debian packages unpacked in root/, their
# licences in licences/, and in source/ the source of those whose licence asks for it.
#
# They come from the mirror and not from this machine, whose versions may have left Debian's
# archive, and their source with them.
set -euo pipefail
# shellcheck source=mk/lib.sh
. "$(dirname "$0")/../lib.sh"

# These packages have permissive licences, or GCC's GPL-3.0, which lets directions to the source do
# (section 6d). Any other's source is carried.
WITHOUT_SOURCE='^(ibverbs-|python3|zlib|lib(bz2|expat|ffi|gcc|ibverbs|lzma|python3|rdmacm|sqlite|ssl|stdc|uring|uuid))'

suite=$(debian_codename)
name=runtime-$suite-$({ echo "$*" && cat "$0"; } | sha256sum | cut -c 1-8)
tree=$CACHE/$name log=$CACHE/$name.log

download() {
	local package source part
	debian_root "$suite" "$tree/root" "$@" && mkdir licences source && private_apt deb-src "$suite" update || return
	for package; do
		# shellcheck disable=SC2016 # the format is dpkg's, not the shell's
		source=$(dpkg-deb --show --showformat='${source:Package}=${source:Version}' root.debs/"$package"_*.deb) &&
			cp -L "root/usr/share/doc/$package/copyright" "licences/$package" || return
		echo "$package $source" >>packages
	done
	cd source || return
	# The authors' source, and Debian's patches.
	for part in --tar-only --diff-only; do
		# shellcheck disable=SC2046 # a word for each package
		private_apt deb-src "$suite" source --download-only $part \
			$(grep -Ev "$WITHOUT_SOURCE" ../packages | cut -d ' ' -f 2 | sort -u) || return
	done
}

lock "$name"
if [ ! -e "$tree/.complete" ]; then
	rm -rf "$tree" "$log"
	mkdir -p "$tree"
	cd "$tree"
	step "downloading the bundle's Python and libraries from Debian $suite" "$log" download "$@"
	rm -r "$tree/root.debs"
	touch "$tree/.complete"
fi
echo "$tree"
