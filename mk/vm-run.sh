#!/usr/bin/env bash
# vm-run.sh KERNEL_DIR WORK_DIR COMMAND...
# Runs a command in the test guest, in the current folder, and exits with its status.
#
# The guest has no network card. It reads this machine's files through an overlay that takes its
# writes; only WORK_DIR/shared (/run/shared there) and its drives in WORK_DIR reach our disk.
#   VM_KVM=1     use KVM instead of software emulation
#   VM_SECONDS   the time after which the guest is killed
set -euo pipefail
# shellcheck source=mk/lib.sh
. "$(dirname "$0")/lib.sh"

export PATH=$PATH:/usr/sbin:/sbin
kernel=$1 work=$(realpath -m "$2") seconds=${VM_SECONDS:-1800}
shift 2

for program in qemu-system-x86_64 busybox modprobe; do
	command -v $program >/dev/null || die "the guest needs $program; install the packages in mk/packages/vm.txt"
done
! ldd "$(command -v busybox)" >/dev/null 2>&1 || die "the guest needs the package busybox-static"

make_initramfs() {
	local root=$work/initramfs
	mkdir -p "$root/bin"
	cp "$(command -v busybox)" "$root/bin"
	cp "$(dirname "$0")/../test/vm/init.sh" "$root/init"
	modprobe --dirname "$kernel" --set-version "$(ls "$kernel/lib/modules")" --config /dev/null \
		--show-depends --all virtio_pci virtio_console 9pnet_virtio 9p overlay |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r module; do
		cp "$module" "$root"
		basename "$module"
	done >"$root/modules"
	echo "$kernel" >"$root/kernel"
	{
		printf 'export PATH=%q HOME=%q LANG=C.UTF-8\n' "$PATH" "$HOME"
		printf 'cd %q && exec' "$PWD"
		printf ' %q' "$@"
	} >"$root/command"
	(cd "$root" && find . | busybox cpio -o -H newc -R 0:0 2>/dev/null) >"$work/initramfs.cpio"
}

mkdir -p "$work"
exec 9>"$work/lock"
flock -n 9 || die "another guest is using $work"
rm -rf "$work"/{initramfs,shared,*.img,console.log}
mkdir "$work/shared"
truncate --size 256M "$work/nvme.img"
make_initramfs "$@"
: >"$work/output.log"

# The features that are off are slow to emulate: with fast string instructions the guest copies its
# memory a byte at a time, and the others cost address translations.
machine=(-accel "tcg,thread=multi" -cpu "max,la57=off,pku=off,smap=off,erms=off,fsrm=off")
[ "${VM_KVM:-0}" != 1 ] || machine=(-accel kvm -cpu host)
path=${work//,/,,}

setpriv --pdeathsig KILL qemu-system-x86_64 "${machine[@]}" -smp 2 -m 6144 \
	-nodefaults -nic none -display none -no-reboot \
	-kernel "$kernel/vmlinux" -initrd "$work/initramfs.cpio" \
	-append "streammix_guest console=ttyS0 loglevel=4 panic=-1 mitigations=off cryptomgr.notests init_on_alloc=0 audit=0 tsc=reliable no_timer_check hugepages=1024" \
	-serial "file:$work/console.log" \
	-virtfs local,path=/,mount_tag=root,security_model=none,readonly=on,multidevs=remap \
	-virtfs "local,path=$path/shared,mount_tag=shared,security_model=none" \
	-chardev "file,id=output,path=$path/output.log" -device virtio-serial-pci -device virtserialport,chardev=output \
	-drive "file=$path/nvme.img,format=raw,if=none,id=nvme,discard=unmap,cache=unsafe" \
	-device nvme,drive=nvme,serial=streammix,addr=10.0 -device virtio-rng-pci \
	</dev/null &
guest=$!
trap '{ kill -KILL $guest; wait; } 2>/dev/null || true; rm -f "$work/nvme.img"' EXIT
trap 'exit 143' HUP INT TERM

timeout --foreground "$seconds" tail -n +1 -f -s 0.1 --pid $guest "$work/output.log" &
wait $! || true
if [ ! -s "$work/shared/status" ]; then
	tail -n 30 "$work/console.log" >&2
	die "the guest gave no result in $SECONDS s (the limit is VM_SECONDS=$seconds); its console is in $work/console.log"
fi
exit "$(cat "$work/shared/status")"
