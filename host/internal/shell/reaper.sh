# Reads "+ ID" and "- ID" as sessions begin and end. The input ends when the host does, however it dies.
trap '' HUP INT TERM
live=()
while read -r change id; do
	if [[ $change == + ]]; then live[id]=1; else unset "live[id]"; fi
done
((${#live[@]})) || exit 0
for id in "${!live[@]}"; do kill -KILL -- "-$id"; done
# Programs such as timeout(1) leave the process group but not the session, which is the fourth field after the name.
for file in /proc/[0-9]*/stat; do
	read -r stat <"$file" || continue
	set -- ${stat##*) }
	[[ ${live[$4]} ]] && kill -KILL "${stat%% *}"
done
