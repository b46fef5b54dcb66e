#!/usr/bin/env bash
# packages.sh GROUP...: install the Debian packages of mk/packages/GROUP.txt that are missing.
set -euo pipefail
here=$(dirname "$0")
# shellcheck source=mk/lib.sh
. "$here/lib.sh"

# Before anything is installed: only Debian's archive has SPDK, and the source of Debian's fio.
if [ "$1" = build ] && ! is_debian && [ -z "${DEBIAN_MIRROR:-}" ] &&
	{ [ -z "${SPDK_DIR:-}${SPDK_ARCHIVE:-}" ] || [ -z "${FIO_SRC:-}${FIO_ARCHIVE:-}" ]; }; then
	die "this is not Debian, so make cannot fetch SPDK and fio by itself. Do one of these (docs/install.md):
  - Run 'make bundle' on Debian 12, or in a container of it, and unpack its archive here. That needs no compiler.
  - Build here from source archives: make SPDK_ARCHIVE=FILE FIO_ARCHIVE=FILE. 'make sources' on Debian saves both.
  - Build here with trees of your own: make SPDK_DIR=BUILT_TREE FIO_SRC=CONFIGURED_TREE."
fi

wanted=()
for group; do
	mapfile -t -O "${#wanted[@]}" wanted < <(grep -v -e '^#' -e '^$' "$here/packages/$group.txt")
done
if ! command -v dpkg-query >/dev/null; then
	say "this host has no dpkg, so make sure yourself that it has the equivalents of: ${wanted[*]}"
	exit 0
fi

# shellcheck disable=SC2016 # the format is dpkg's, not the shell's
installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
# A user who brings fio's source has no use for the distribution's fio.
[ -z "${FIO_SRC:-}${FIO_ARCHIVE:-}" ] || installed+=$'\nfio'
is_debian || [ -n "${DEBIAN_MIRROR:-}" ] || installed+=$'\ndebian-archive-keyring'
mapfile -t missing < <(printf '%s\n' "${wanted[@]}" | sort -u | grep -vxF "$installed")
[ ${#missing[@]} -gt 0 ] || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
if [ "$(id -u)" -ne 0 ]; then
	if ! command -v sudo >/dev/null || ! { sudo -n true || { [ -t 0 ] && sudo -v; }; } 2>/dev/null; then
		say "packages are missing. Run this as root, then try again:"
		echo "apt-get update && apt-get install -y --no-install-recommends ${missing[*]}" >&2
		exit 1
	fi
	as_root=(sudo "${as_root[@]}")
fi

lock packages
log=$CACHE/packages.log
: >"$log"
# A broken third-party source fails the update, yet Debian's own lists are there to install from.
update() { "${as_root[@]}" apt-get update || true; }
step "updating the package lists" "$log" update
step "installing ${missing[*]}" "$log" \
	"${as_root[@]}" apt-get install -y --no-install-recommends -o DPkg::Lock::Timeout=600 "${missing[@]}"
