failed=0
for pair in 2023:no 2024:yes 1900:no 2000:yes; do
	year=${pair%:*} want=${pair#*:}
	got=$(sh leap.sh "$year")
	if [ "$got" != "$want" ]; then
		echo "FAIL: is $year a leap year? got $got, want $want"
		failed=1
	fi
done
[ $failed -eq 0 ] && echo "4 tests passed"
