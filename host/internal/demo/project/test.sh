# Each pair is a year and whether it is a leap year. The year in the file known-failures is skipped.
failed=0 number=0
for pair in 2023:no 2024:yes 1900:no 2000:yes; do
	year=${pair%:*} want=${pair#*:} number=$((number + 1))
	if [ -f known-failures ] && [ "$(cat known-failures)" = "$year" ]; then
		echo "ok $number - year $year # SKIP known failure"
	elif [ "$(sh leap.sh "$year")" = "$want" ]; then
		echo "ok $number - year $year"
	else
		echo "not ok $number - year $year"
		failed=1
	fi
done
echo "1..$number"
exit $failed
