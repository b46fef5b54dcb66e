#!/bin/sh
# run_nvmf.py's fio_bin: runs the script's job with the streammix engine and a mix.
# The script's parser takes every name with .fio or .json in it for its own, so ours have neither.
set -eu
here=$(dirname "$0")
job=$1
shift
for word; do
	case $word in --output=*) output=${word#*=} ;; esac
done
stem=${output%.json}

{
	echo '[global]'
	cat "$here/../options"
	echo "stream_report=$stem.streams.csv"
	grep -Ev '^(\[global\]|(ioengine|fixedbufs|registerfiles)=)' "$job"
} >"$stem.job"

status=0
"$(cat "$here/real-fio")" "$stem.job" "$@" || status=$?
if [ $status != 0 ]; then
	# The script goes on after a failure, and would average in the figures of a broken run.
	touch "$output"
	{ echo "fio failed with status $status" && cat "$output"; } >"$stem.failed"
	mv "$stem.failed" "$output"
fi
exit $status
