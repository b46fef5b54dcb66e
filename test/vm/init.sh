#!/bin/busybox sh
# shellcheck shell=dash
# The guest's process 1: builds a root from the host's files, runs /command in it and powers off.
set -e
/bin/busybox --install -s /bin
mkdir -p /host /changes /new

while read -r module; do
	insmod "/$module"
done </modules

ninep=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o $ninep,ro,cache=loose root /host
mount -t tmpfs changes /changes
mkdir /changes/upper /changes/work
mount -t overlay -o lowerdir=/host,upperdir=/changes/upper,workdir=/changes/work root /new

mount -t proc proc /new/proc
mount -t sysfs sys /new/sys
mount -t debugfs debug /new/sys/kernel/debug
mount -t devtmpfs dev /new/dev
mount -t tmpfs -o mode=755 run /new/run
mkdir -p /new/dev/pts /new/dev/shm /new/dev/hugepages /new/run/shared /new/run/lock /new/usr/lib/modules
mount -t devpts pts /new/dev/pts
mount -t tmpfs shm /new/dev/shm
mount -t hugetlbfs huge /new/dev/hugepages
mount -t 9p -o $ninep shared /new/run/shared
mount -o bind "/host$(cat /kernel)/lib/modules" /new/usr/lib/modules
ln -s /proc/self/fd /new/dev/fd
ln -s fd/0 /new/dev/stdin
ln -s fd/1 /new/dev/stdout
ln -s fd/2 /new/dev/stderr

hostname guest
rm -f /new/etc/hosts /new/etc/resolv.conf
printf '127.0.0.1 localhost guest\n::1 localhost\n' >/new/etc/hosts
ip link set lo up
# shellcheck disable=SC3045 # busybox has both
ulimit -l unlimited && ulimit -n 65536

# The kernel loads modules on demand by running modprobe from its own root, so the new root must
# replace the initramfs; a chroot would not do.
cp /command /bin/busybox /new/run
cat >/new/run/init <<'END'
until port=$(ls /dev/vport*p1 2>/dev/null); do sleep 0.1; done
exec 3>"$port"
# Pollers never sleep, so user space must give way at once to the kernel's network threads.
setsid chrt --idle 0 bash /run/command </dev/null >&3 2>&3 3>&-
echo $? >/run/shared/status
dmesg >/run/shared/kernel.log
/run/busybox reboot -f
END
exec switch_root /new /bin/sh /run/init
