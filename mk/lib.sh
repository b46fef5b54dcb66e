# shellcheck shell=bash
# Shared by the set-up scripts. Progress goes to stderr, so that a script's stdout is its answer.

CACHE=${STREAMMIX_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/streammix}
JOBS=${JOBS:-$(nproc)}
SPDK_OLDEST=26.01 SPDK_NEWEST=26.09

say() { printf 'streammix: %s\n' "$*" >&2; }

die() {
	say "$*"
	exit 1
}

# lock NAME: wait until no other script works on this cache entry. Held until the script ends.
lock() {
	mkdir -p "$CACHE"
	exec 9>"$CACHE/$1.lock"
	flock -n 9 || { say "waiting for another build of $1" && flock 9; }
}

# step WHAT LOG COMMAND...: run a long command quietly, with a sign of life every 30 s.
step() {
	local what=$1 log=$2 began=$SECONDS ticker status=0
	shift 2
	say "$what"
	(
		while sleep 1 && kill -0 $$; do
			(((SECONDS - began) % 30)) || say "  $((SECONDS - began)) s: $(tail -n 1 "$log" | cut -c 1-80)" 2>&8
		done
	) 8>&2 9>&- >/dev/null 2>&1 &
	ticker=$!
	"$@" >>"$log" 2>&1 9>&- || status=$?
	kill "$ticker" 2>/dev/null || true
	wait "$ticker" 2>/dev/null || true
	((status == 0)) || { tail -n 25 "$log" >&2 && die "failed while $what; the whole log is $log"; }
}

# is_known_spdk TREE: is its version one that we build with?
is_known_spdk() { printf '%s\n' $SPDK_OLDEST "$(cut -c 1-5 "$1/VERSION")" $SPDK_NEWEST | sort -CV; }

# archive_key VARIABLE: a short name for the content of the archive that this variable names.
archive_key() {
	[ -f "${!1}" ] || die "$1=${!1} is not a file"
	cksum <"${!1}" | cut -d ' ' -f 1
}

is_debian() { grep -qsx 'ID=debian' /etc/os-release; }

debian_codename() { sed -n 's/^VERSION_CODENAME=//p' /etc/os-release; }

debian_mirror() {
	local mirror=${DEBIAN_MIRROR:-}
	# shellcheck disable=SC2016 # the format is apt's, not the shell's
	[ -n "$mirror" ] || mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' \
		"Release: $(debian_codename)" 'Component: main' 2>/dev/null | head -n 1)
	[ -n "$mirror" ] || die "found no Debian mirror in apt's sources; set DEBIAN_MIRROR=, or bring the sources with SPDK_ARCHIVE= and FIO_ARCHIVE="
	echo "$mirror"
}

# private_apt TYPE SUITE ARGS...: apt-get on a state of our own (TYPE is deb or deb-src), which
# needs no root and leaves the machine's apt alone.
private_apt() {
	local state=$CACHE/apt/$1-$2 mirror
	mirror=$(debian_mirror) || return
	mkdir -p "$state/lists/partial" "$state/cache/archives/partial" "$state/none"
	echo "$1 [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $2 main" >"$state/sources.list"
	apt-get -q -o Acquire::Retries=3 -o Dir::Etc::SourceList="$state/sources.list" \
		-o Dir::Etc::SourceParts="$state/none" -o Dir::State::Lists="$state/lists" \
		-o Dir::Cache="$state/cache" -o Dir::Etc::Parts="$(apt_settings "$state")" \
		-o APT::Sandbox::User="$(id -un)" "${@:3}"
}

# The machine's apt settings hold its proxy, but also hooks that need root: keep only the former.
apt_settings() {
	mkdir -p "$1/conf"
	apt-config dump | grep -E '^Acquire::(https?|ftp)::' >"$1/conf/proxy" || true
	echo "$1/conf"
}

# debian_source SUITE PACKAGE DIR: download a source package's archives into DIR.
debian_source() {
	mkdir -p "$3"
	private_apt deb-src "$1" update &&
		(cd "$3" && private_apt deb-src "$1" source --download-only --tar-only "$2")
}

# debian_root SUITE DIR PACKAGE...: unpack these and all that they depend on into DIR, a bare root
# file system. Their scripts do not run. The packages stay in DIR.debs.
debian_root() {
	local suite=$1 root=$2 folder package
	shift 2
	mkdir -p "$root.debs/partial"
	for folder in bin sbin lib lib64; do
		mkdir -p "$root/usr/$folder" && ln -sfn "usr/$folder" "$root/$folder" || return
	done
	private_apt deb "$suite" -o Acquire::Check-Valid-Until=false update &&
		private_apt deb "$suite" -o Dir::State::status=/dev/null -o Dir::Cache::Archives="$root.debs" \
			-o Debug::NoLocking=true install -y --download-only --no-install-recommends "$@" || return
	for package in "$root.debs"/*.deb; do
		dpkg-deb --fsys-tarfile "$package" | tar -C "$root" -x --keep-directory-symlink --no-same-owner || return
	done
}
