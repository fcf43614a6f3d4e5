#!/bin/sh
# Prints the version of this source tree: $VERSION, else the commit's tag, else its date and hash.
# Each is valid as a chart's version, an image's tag and part of a label's value.
set -euf
cd "$(dirname "$0")/.."

number='(0|[1-9][0-9]*)'
word="($number|[0-9]*[A-Za-z]([0-9A-Za-z-]*[0-9A-Za-z])?)"
valid() {
	[ ${#1} -le 50 ] && [ "$(printf '%s\n' "$1" | LC_ALL=C grep -Ex "$number\.$number\.$number(-$word(\.$word)*)?")" = "${1:-none}" ]
}

if [ -n "${VERSION:-}" ]; then
	if ! valid "${VERSION#v}"; then
		echo "VERSION is \"$VERSION\"; give one such as 1.2.3 or 1.2.3-rc.1, with no \"+\" and at most 50 characters" >&2
		exit 1
	fi
	echo "${VERSION#v}"
	exit
fi

# "git archive" fills this in.
commit='$Format:%cs %H %D$'
dirty=
if [ -e .git ] && found=$(git -c log.showSignature=false log -1 --format='%cs %H %D' 2>/dev/null); then
	commit=$found
	[ -z "$(git status --porcelain)" ] || dirty=.dirty
fi
case $commit in
\$*)
	echo 0.0.0-unknown
	exit
	;;
esac

if [ -z "$dirty" ]; then
	# A release outranks its candidates on the same commit.
	tags=$(echo "$commit" | tr ',' '\n' | sed -n 's/.*tag: v//p')
	for tag in $(echo "$tags" | grep -v -e - || true) $tags; do
		if valid "$tag"; then
			echo "$tag"
			exit
		fi
	done
fi
set -- $commit
printf '0.0.0-%s-%.12s%s\n' "$(echo "$1" | tr -d -)" "$2" "$dirty"
