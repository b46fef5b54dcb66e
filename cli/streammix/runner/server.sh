#!/bin/sh
# server.sh FOLDER KEY: runs on an ssh:// host; see servers.py. Its lines are joined into one, so
# each command ends with a semicolon.
# The programs are kept under their KEY. The rename makes a copy appear whole or not at all, also in
# a home folder that several hosts share. For OPENSSL_CONF see mk/bundle/wrapper.in.
run=$1 programs=${XDG_CACHE_HOME:-$HOME/.cache}/streammix/hosts/$2 part="" server="";
end() { [ -z "$server" ] || kill -KILL "-$server" 2>/dev/null; rm -rf "$run" "$run.gate" "$part"; };
trap end EXIT;
trap exit HUP INT TERM PIPE;
echo streammix-in;
mkdir -m 700 "$run" || exit 1;
if [ ! -d "$programs" ]; then
	mkdir -p "${programs%/*}" && part=$(mktemp -d "$programs.XXXXXX") || exit 1;
	echo streammix-lacks;
	read -r bytes && head -c "$bytes" >"$part/tar" && [ "$(wc -c <"$part/tar")" = "$bytes" ] &&
		tar -xmof "$part/tar" -C "$part" && rm "$part/tar" || exit 1;
	mv -T "$part" "$programs" 2>/dev/null;
fi;
export STREAMMIX_START_GATE="$run.gate" OPENSSL_CONF=/dev/null;
setsid "$programs/fio" --library-path "$programs/lib" "$programs/lib/fio" --server="sock:$run/fio" </dev/null >/dev/null &
server=$!;
until grep -q " 00010000 .* $run/fio" /proc/net/unix; do
	kill -0 "$server" 2>/dev/null || exit 1;
	sleep 0.02;
done;
echo streammix-ready;
read -r _;
