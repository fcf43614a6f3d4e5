#!/bin/sh
# Usage: push.sh CRANE REGISTRY
# Pushes the images that "make dist" has left, each as REGISTRY/NAME:VERSION.
set -eu
crane=$1
registry=${2%/}

fail() {
	echo "$1" >&2
	exit 1
}

[ -n "$registry" ] || fail "REGISTRY is not set; give one such as REGISTRY=registry.example.com/platform"
layout=$(mktemp -d)
trap 'rm -rf "$layout"' EXIT
for archive in dist/*_image.tar; do
	[ -f "$archive" ] || fail 'dist/ has no images; run "make dist" with a Linux platform'
	release=$(basename "$archive" _image.tar)
	name=${release%_*}
	version=${release#*_}
	[ -z "${VERSION:-}" ] || [ "${VERSION#v}" = "$version" ] || fail "dist/ holds version $version; run \"make dist VERSION=$VERSION\""
	mkdir "$layout/$name"
	tar -xf "$archive" -C "$layout/$name"
	"$crane" push "$layout/$name" "$registry/$name:$version"
done
