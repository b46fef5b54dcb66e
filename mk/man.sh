#!/usr/bin/env bash
# man.sh BIN BUILD MAN: write the man pages, from the programs' own help and the text in docs/man.
set -euo pipefail
bin=$1 build=$2 man=$3
mkdir -p "$man/man1" "$man/man7"
export COLUMNS=1000 # man fills the lines

version=$("$bin/streammix" --version | head -n 1)

# page NAME SUMMARY HELP: help2man wants a program to run, and GNU's spelling of the usage line.
page() {
	local text=docs/man/$1.h2m
	[ -e "$text" ] || text=docs/man/command.h2m
	HELP=$(sed -e '1s/^usage: /Usage: /' -e '1s|^/.*/|Usage: |' <<<"$3") help2man --no-info --locale=C.UTF-8 \
		--name="$2" --source="$version" --version-string="${version#* }" --include="$text" --help-option=HELP printenv |
		sed -e "/^\.TH/s/^\.TH [^ ]*/.TH ${1^^}/" -e "/^\.SH NAME/{n;s/^[^ ]*/$1/}" >"$man/man1/$1.1"
}

help=$("$bin/streammix" --help)
page streammix "learn how an NVMe-oF target behaves under a real workload" "$help"
sed -n 's/^  \([a-z]\)/\1/p' <<<"$help" | while read -r command summary; do
	page "streammix-$command" "$summary" "$("$bin/streammix" "$command" --help)"
done
page streammix_tgt "SPDK's NVMe-oF target with RPCs that tune it" "$("$(realpath "$bin")/streammix_tgt" --help)"
cp docs/man/streammix-rpc.1 "$man/man1"

{
	sed "s/@VERSION@/$version/" docs/man/fio-streammix.7
	"$build/fio" --enghelp="$build/fio-streammix.so" | sed -n 's/^\([a-z_0-9]*\) *: \(.*\)/.TP\n.B \1\n\\\&\2/p'
} >"$man/man7/fio-streammix.7"
