#!/usr/bin/env bash
# venv.sh [dev]: prints the path of a Python environment in the cache that has the CLI's
# dependencies and, with "dev", those of the tests and linters.
set -euo pipefail
here=$(dirname "$0")
# shellcheck source=mk/lib.sh
. "$here/lib.sh"

venv=$CACHE/venv
PATH=/usr/bin:$PATH python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
	die "the CLI needs python3 to be 3.11 or later; the bundle brings its own (docs/install.md)"
requirements=$(
	/usr/bin/env PATH="/usr/bin:$PATH" python3 - "$here/../pyproject.toml" "$@" <<'PYTHON'
import sys, tomllib
with open(sys.argv[1], "rb") as file:
    project = tomllib.load(file)["project"]
extras = (project["optional-dependencies"][name] for name in sys.argv[2:])
print(*sum(extras, project["dependencies"]), sep="\n")
PYTHON
)
stamp=$venv/has-$(echo "$requirements" | sha256sum | cut -c 1-12)

[ -e "$stamp" ] || lock venv
if [ ! -e "$stamp" ]; then
	if [ ! -e "$venv/.complete" ]; then
		PATH=/usr/bin:$PATH python3 -m venv --clear "$venv"
		touch "$venv/.complete"
	fi
	echo "$requirements" >"$venv/requirements.txt"
	step "installing Python packages" "$CACHE/venv.log" "$venv/bin/pip" install -r "$venv/requirements.txt"
	touch "$stamp"
fi
echo "$venv"
