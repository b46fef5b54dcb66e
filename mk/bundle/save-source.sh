#!/usr/bin/env bash
# save-source.sh TREE ARCHIVE: pack a source tree without what was built in it.
# The same source gives the same bytes, so the cache knows an archive that it has built before.
set -euo pipefail
echo "  PACK $2"
mkdir -p "$(dirname "$2")"
tar -C "$1" --sort=name --mtime=2000-01-01Z --owner=0 --group=0 --numeric-owner \
	--exclude=.git --exclude='*.[oda]' --exclude=__pycache__ --anchored \
	--exclude=./{.complete,build,dpdk/build,dpdk/build-tmp,fio,config.log,'config-host.*',FIO-VERSION-FILE} \
	--transform="s|^\.|$(basename "$2" .tar.xz)|S" -I 'xz -1 -T2' -cf "$2" .
