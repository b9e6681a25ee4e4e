# shellcheck shell=bash
# What `wine` and `arm` share. Each defines `guest`, which runs the other system's Python.
root=$(cd "$(dirname "$0")/.." && pwd)
system=$(basename "$0")
home=$root/build/$system
version=$(<"$root/.python-version")
export PATH=${BIN:-$root/.venv/bin}:$PATH
export OPENBLAS_NUM_THREADS=1
unset PYTHONPATH PYTHONDONTWRITEBYTECODE  # compiling under emulation is slow
mkdir -p "$home/source"

# The test extra, from the wheels for the platform $1, into the folder $2. The package
# itself is found through a relative path, which holds on any of Wine's drives.
install_packages() {
    uv pip install --quiet --python-platform "$1" --python-version "$version" \
        --only-binary :all: --target "$2" --requirements "$root/pyproject.toml" --extra test
    realpath --relative-to "$2" "$home/source" >"$2/fastglove.pth"
}

# Copies the tracked files, and builds there what has changed. Arguments go to build_ext.
build_kernels() {
    cd "$home/source" || exit
    find . \( -name '*.py' -o -name '*.pyx' \) -delete
    git -C "$root" ls-files -z | tar -C "$root" --null -T - -c | tar -x
    python setup.py --quiet egg_info build_ext --inplace "$@" >"$home/build.log" 2>&1 ||
        { cat "$home/build.log"; exit 1; }
}

# Each system saves into build/exchange, and opens what every other has left there.
run_tests() {
    (cd "$root" && python -m tests.exchange build/exchange)
    guest -m tests.exchange ../../exchange
    (cd "$root" && python -m tests.exchange build/exchange)
    guest -m pytest -rsfE "$@"
}
