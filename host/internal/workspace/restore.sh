# Brings back the files that /goal undo or /rewind removed or replaced. Their copies
# are in "files". Whatever is now in their way is moved to a folder beside that one.
set -eu
if [ -e "$saved/restored" ]; then
	echo "These files have been restored already. Their copies are in $saved/files." >&2
	exit 1
fi
cd "$workspace"
aside=$(mktemp -d "$saved/replaced.XXXXXX")

away() {
	if [ -e "$1" ] || [ -L "$1" ]; then
		mkdir -p "$aside/${1%/*}"
		mv "$1" "$aside/$1"
	fi
}

put() {
	away "$1"
	[ -d "${1%/*}" ] || mkdir -p "${1%/*}"
	cp -pRP "$saved/files/$1" "$1"
	[ -L "$1" ] || touch "$1"
}

finish() {
	: >"$saved/restored"
	echo "Restored. What was in the way is in $aside."
}

