#!/usr/bin/env bash
# Installs clkeep in each way that a user can, outside the checkout, and runs a job on it.
# The git URL names the checkout's last commit. All builds share the checkout's target folder.
set -euxo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-python3}
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target/packages} CLKEEP_AUDIT=fail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$root/examples/batches.py" .

"$python" -m venv tools
tools/bin/python -m pip install --quiet build
tools/bin/python -m build --outdir dist "$root" >build.log 2>&1 || { cat build.log; exit 1; }

# Older versions of pip take a URL with no host for a path.
for package in dist/*.whl dist/*.tar.gz "clkeep[cpu] @ git+file://localhost$root"; do
    "$python" -m venv --clear user
    user/bin/python -m pip install --quiet "$package"
    user/bin/python batches.py
    ls user/lib/*/site-packages/clkeep-*.dist-info/licenses/LICENSE-{APACHE,MIT}
done

cargo package --quiet --allow-dirty --manifest-path "$root/Cargo.toml"
cargo new --quiet dependant
cd dependant
cargo add --quiet clkeep --git "file://$root"
cp "$root/examples/svm_pool.rs" src/main.rs
cargo run --quiet
