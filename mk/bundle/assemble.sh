#!/usr/bin/env bash
# assemble.sh BUILD FIO_TREE SPDK_TREE FOLDER: lay the bundle out in FOLDER.
#
# It is what `make install` gives, plus libexec/streammix/runtime: Python, fio, and every library
# that anything loads, down to glibc and its loader. Each program starts through wrapper.in.
set -euo pipefail
here=$(dirname "$0")
# shellcheck source=mk/lib.sh
. "$here/../lib.sh"
umask 022

is_debian || die "the bundle is made of Debian's packages: make it on Debian, or in a container of it"
build=$1 fio_tree=$2 spdk=$3 top=$(realpath -m "$4")
home=$top/libexec/streammix runtime=$top/libexec/streammix/runtime docs=$top/share/doc/streammix
python=$(realpath "$("$here/../venv.sh")/bin/python")
python_name=$(basename "$python")
libdir=usr/lib/$(gcc -print-multiarch)

# Modules that the CLI has no use for, and that would each bring libraries.
UNUSED_MODULES=('_crypt.*' '_curses*' '_dbm.*' '_gdbm.*' '_test*' '_tkinter.*' 'nis.*' 'readline.*')

copy_python() {
	local module
	mkdir -p "$runtime/lib"
	cp "$1/usr/bin/$python_name" "$runtime/programs/python3"
	rm -rf "${runtime:?}/lib/$python_name"
	cp -a "$1/usr/lib/$python_name" "$runtime/lib"
	(cd "$runtime/lib/$python_name" && rm -rf test config-* dist-packages sitecustomize.py &&
		for module in "${UNUSED_MODULES[@]}"; do find lib-dynload -name "$module" -delete; done)
}

# libraries [LOADER FLAG...]: the paths, outside the bundle, of the libraries that its programs load.
libraries() {
	local file
	{ find "$runtime/programs" -type f && find "$top" -type f -name '*.so'; } | while read -r file; do
		"$@" "$file"
	done | awk -v top="$top/" '$2 == "=>" && index($3, top) != 1 { print $3 == "not" ? $1 : $3 }' | sort -u
}

# wrap PATH UP NAME PROGRAM: a loader of the program's name gives the process that name.
wrap() {
	rm -f "$1"
	sed -e "s|@UP@|$2|" -e "s|@NAME@|$3|" -e "s|@PROGRAM@|$4|" "$here/wrapper.in" >"$1"
	chmod +x "$1"
	ln -s ../lib/ld.so "$runtime/loaders/$3"
}

take_install() {
	DESTDIR=$top PREFIX=/ LOADER_DIR='' "$here/../install.sh" install "$build" "$fio_tree" 2>"$build/bundle.log" ||
		die "$(cat "$build/bundle.log")"
	# shellcheck disable=SC2016 # fio expands the variable
	sed -i -e 's|=/lib/fio-streammix.so|=streammix|' -e 's|\([= ]\)/share/streammix/|\1${STREAMMIX_HOME}/share/streammix/|' \
		"$top"/share/streammix/job_templates/*.fio
	# The packages' own tests, and plotly's widget for Jupyter.
	find "$home"/packages/{numpy,scipy,plotly} \( -name tests -o -name labextension -o -name widgetbundle.js \) \
		-prune -exec rm -r {} +
	mkdir -p "$runtime"/{bin,lib,loaders,programs} "$home/build/spdk"
	mv "$top/bin/streammix_tgt" "$home/build/bin/streammix_describe" "$runtime/programs"
	cp "$own_fio/fio" "$runtime/programs"
	strip --strip-debug "$runtime"/programs/* "$top/lib/fio-streammix.so"
	ln -sfnr "$top/bin/fio" "$home/build/fio"
	# For `streammix perf-script`.
	cp -R "$spdk/scripts" "$home/build/spdk"
	mkdir "$home/build/spdk/python" && cp -RL "$spdk/python/spdk" "$home/build/spdk/python"
}

# What this machine has tells which packages to fetch.
find_packages() {
	cp "/$libdir"/libibverbs/*.so "$runtime/lib"
	copy_python ""
	mapfile -t needed < <(libraries ldd | xargs -n 1 basename | sort -u)
	dpkg-query --search "${needed[@]/#/*/${libdir##*/}/}" "$python" "/usr/lib/$python_name"/{os.py,json} \
		"/$libdir/libibverbs" | cut -d : -f 1 | sort -u
}

take_runtime() {
	local name provider loader
	copy_python "$debian/root"
	for name in "${needed[@]}"; do
		cp -L "$debian/root/$libdir/$name" "$runtime/lib"
	done
	loader=$(basename "$(patchelf --print-interpreter "$python")")
	cp -L "$debian/root/$libdir/$loader" "$runtime/lib/ld.so"
	# Once its providers are loaded, libibverbs looks neither for the host's nor in /etc.
	for provider in "$debian/root/$libdir"/libibverbs/*.so; do
		cp -L "$provider" "$runtime/lib"
		patchelf --add-needed "$(basename "$provider")" "$runtime/lib/librdmacm.so.1"
	done
	mkdir -p "$runtime/lib/python3/dist-packages"
	printf '../../../../%s\n' cli rpc packages >"$runtime/lib/python3/dist-packages/streammix.pth"
}

# shellcheck disable=SC2016 # the wrapper expands the variable
write_wrappers() {
	local name python='--argv0 "$runtime/bin/python3" "$runtime/programs/python3"'
	for name in streammix streammix-rpc; do
		# The launcher finds its folders from two levels up.
		mv "$top/bin/$name" "$top/libexec/$name.py"
		wrap "$top/bin/$name" .. "$name" "$python -I \"\$STREAMMIX_HOME/libexec/$name.py\""
	done
	wrap "$runtime/bin/python3" ../../../.. python3 "$python"
	ln -sr "$runtime/bin/python3" "$top/bin/streammix-python"
	wrap "$top/bin/fio" .. fio '"$runtime/programs/fio"'
	wrap "$top/bin/streammix_tgt" .. streammix_tgt '"$runtime/programs/streammix_tgt"'
	wrap "$home/build/bin/streammix_describe" ../../../.. streammix_describe '"$runtime/programs/streammix_describe"'
}

take_licences() {
	mkdir -p "$docs/licences" "$top/share/source"
	cp "$debian"/licences/* /usr/share/common-licenses/{Apache-2.0,GPL-2,GPL-3,LGPL-2,LGPL-2.1} "$docs/licences"
	cp "$own_fio/COPYING" "$docs/licences/fio"
	cat "$spdk"/{LICENSE,licenses/*} >"$docs/licences/spdk"
	cat "$spdk"/dpdk/license/{README,*.txt} >"$docs/licences/dpdk"
	cat "$spdk"/isa-l{,-crypto}/LICENSE >"$docs/licences/isa-l"
	cp "$debian"/source/* "$build"/sources/{spdk,fio}.tar.xz "$top/share/source"
	tar --exclude=__pycache__ --transform='s|^|streammix/|S' -czf "$top/share/source/streammix.tar.gz" \
		LICENSE Makefile README.md pyproject.toml cli docs fio_engine job_templates mk rpc spdk_module
	cat "$here/README.in" "$debian/packages" >"$top/README"
}

# A distribution's fio links dozens of libraries for engines that we do not use.
own_fio=$fio_tree
[ -x "$own_fio/fio" ] || own_fio=$(FIO_ARCHIVE=$build/sources/fio.tar.xz "$here/../get-fio.sh")
say "laying the bundle out in $4"
take_install
find_packages >"$build/bundle.packages"
mapfile -t packages <"$build/bundle.packages"
debian=$("$here/get-runtime.sh" "${packages[@]}" busybox)
take_runtime
write_wrappers
take_licences
"$runtime/bin/python3" -m compileall -q -j 0 "$runtime/lib/$python_name"
stray=$(libraries "$runtime/lib/ld.so" --library-path "$runtime/lib" --list)
[ -z "$stray" ] || die "the bundle would take these from its host: $stray"
chmod -R a+rX "$top"
ln -s "$debian/root" "$top/../debian"
