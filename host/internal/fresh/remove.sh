# Removes the folder $1 once the input ends, which it does when qed closes it or dies, however that happens.
trap '' HUP INT TERM
read -r
# A build may leave folders that are read-only, and after a crash a dying command may still be writing.
for attempt in 1 2 3 4 5; do
	rm -rf -- "$1" && exit 0
	chmod -R u+rwx -- "$1"
	((attempt > 1)) && sleep 1
done
exit 1
