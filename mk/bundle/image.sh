#!/usr/bin/env bash
# image.sh BUNDLE_FOLDER BUNDLE_ARCHIVE VERSION IMAGE: an OCI archive of two layers. One is the
# bundle's archive as it is. The other has busybox, for the shell that the bundle needs.
set -euo pipefail
umask 022
bundle=$1 archive=$2 version=$3 work=$4.part
debian=$bundle/../debian root=$work/root blobs=$work/blobs/sha256
TYPE=application/vnd.oci.image

checksum() { sha256sum | cut -d ' ' -f 1; }

# blob FILE TYPE: add it to the image, and print the keys of its descriptor.
blob() {
	local sum
	sum=$(checksum <"$1") && ln "$1" "$blobs/$sum" &&
		echo "\"mediaType\": \"$TYPE.$2\", \"digest\": \"sha256:$sum\", \"size\": $(stat -c %s "$1")"
}

rm -rf "$work"
trap 'rm -rf "$work"' EXIT
mkdir -p "$blobs" "$root"/{bin,etc,opt}
mkdir -m 1777 "$root"/{tmp,results}
ln -s "/$(basename "$bundle")" "$root/opt/streammix"
cp "$debian/usr/bin/busybox" "$root/bin"
loader=$(patchelf --print-interpreter "$root/bin/busybox")
mkdir -p "$root$(dirname "$loader")" "$root/usr/lib"
runtime=/opt/streammix/libexec/streammix/runtime/lib
ln -s $runtime/ld.so "$root$loader"
ln -s $runtime/libc.so.6 "$root/usr/lib"
cp "$debian"/usr/lib/*/libresolv.so.2 "$root/usr/lib"
"$root/bin/busybox" --list | grep -vx busybox | xargs -I{} ln -s busybox "$root/bin/{}"
echo 'root:x:0:0::/tmp:/bin/sh' >"$root/etc/passwd"

tar -C "$root" --owner=0 --group=0 --numeric-owner -cf "$work/shell.tar" .

unpacked=$(pigz -dc "$archive" | checksum)
cat >"$work/config" <<JSON
{"architecture": "$(dpkg --print-architecture)", "os": "linux",
 "config": {"Entrypoint": ["/opt/streammix/bin/streammix"], "WorkingDir": "/results",
            "Env": ["PATH=/opt/streammix/bin:/bin", "HOME=/tmp", "LANG=C.UTF-8"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$unpacked", "sha256:$(checksum <"$work/shell.tar")"]}}
JSON
cat >"$work/manifest" <<JSON
{"schemaVersion": 2, "mediaType": "$TYPE.manifest.v1+json", "config": {$(blob "$work/config" config.v1+json)},
 "layers": [{$(blob "$archive" layer.v1.tar+gzip)}, {$(blob "$work/shell.tar" layer.v1.tar)}]}
JSON
cat >"$work/index.json" <<JSON
{"schemaVersion": 2, "manifests": [{$(blob "$work/manifest" manifest.v1+json),
 "annotations": {"org.opencontainers.image.ref.name": "streammix:$version"}}]}
JSON
echo '{"imageLayoutVersion": "1.0.0"}' >"$work/oci-layout"
tar -C "$work" --owner=0 --group=0 --numeric-owner --mode=a+rX -cf "$4" oci-layout index.json blobs
