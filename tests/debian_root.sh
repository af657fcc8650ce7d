#!/usr/bin/env bash
# Unpacks Debian packages, with all that they depend on, into a folder. It needs no root, runs no
# package's scripts and changes nothing on the machine.
#
# Usage: debian_root.sh FOLDER ARCHITECTURE "SUITE..." PACKAGE...
#
# The last suite is preferred. The mirror is the one from which this machine gets Debian, unless
# DEBIAN_MIRROR names another. Apt checks everything against the keys of debian-archive-keyring.
set -euo pipefail

folder=$(realpath --canonicalize-missing "$1") architecture=$2
read -ra suites <<<"$3"
shift 3

mirror=${DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)}
if [ -z "$mirror" ]; then
    echo "Apt knows no mirror of Debian. Run 'apt-get update', or set DEBIAN_MIRROR." >&2
    exit 1
fi

work=$folder.apt
trap 'rm -rf "$work"' EXIT
rm -rf "$folder" "$work"
mkdir -p "$folder" "$work"/{lists/partial,archives/partial,empty}
touch "$work/status"
for suite in "${suites[@]}"; do
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
done >"$work/sources.list"

# The machine's settings are read for their proxies. Their hooks would act on the machine.
cat >"$work/apt.conf" <<END
#clear APT::Update;
#clear DPkg;
Dir::Etc::SourceList "$work/sources.list";
Dir::Etc::SourceParts "$work/empty";
Dir::Etc::Preferences "$work/empty/none";
Dir::Etc::PreferencesParts "$work/empty";
Dir::State "$work";
Dir::State::Lists "$work/lists";
Dir::State::Status "$work/status";
Dir::Cache "$work";
Dir::Cache::Archives "$work/archives";
APT::Architecture "$architecture";
#clear APT::Architectures;
APT::Architectures { "$architecture"; };
#clear Acquire::IndexTargets::deb::DEP-11;
Acquire::Languages "none";
Acquire::Retries "3";
END
apt=(apt-get --config-file "$work/apt.conf" --quiet=2)
"${apt[@]}" update --error-on=any
"${apt[@]}" install --download-only --no-install-recommends --target-release "${suites[-1]}" "$@"

for package in "$work"/archives/*.deb; do
    dpkg-deb --extract "$package" "$folder"
done
