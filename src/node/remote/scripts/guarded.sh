# shellcheck shell=sh
# Runs the function `step` under the host's lock, if the marker names OWNER or NEXT_OWNER.

# A step runs to its end even if the connection drops, so its output goes to a file.
trap '' HUP PIPE
exec 9>"/run/$NAME-terraform.lock"
if has flock; then flock 9; fi

found=$(marked owner)
if [ "$found" != "$OWNER" ] && [ "$found" != "$NEXT_OWNER" ]; then exit 97; fi

log=/run/$NAME-terraform.$$
(umask 077 && : >"$log.out" && : >"$log.err")
(
  set -e
  step
) >"$log.out" 2>"$log.err" 9>&-
status=$?
cat "$log.out"
tail -n 40 "$log.err" >&2
rm -f "$log.out" "$log.err"
if [ "$status" = 97 ]; then exit 1; fi
exit "$status"
