#!/bin/sh
# npm runs this before it packs the project, or installs it from a folder or from git.
#
# To prepare a global install from git, npm starts a second global install, which has two effects. It leaves out the
# tools of the build, so they are fetched here. And it writes to the folder into which the first is unpacking the
# dependencies, unless the package has `bundleDependencies`: then those wait. That is why package.json names one. It
# has to be ripgrep, or npm 10 goes on to fetch that program for every platform.
set -e
here="--global=false --location=project --prefix ."
[ -d node_modules/rolldown ] || npm ci $here --include=dev --ignore-scripts
npm run build $here
