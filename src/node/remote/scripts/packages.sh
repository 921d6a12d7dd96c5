# shellcheck shell=sh
# Installing packages, and running the user's commands, on a machine that may have just booted.

# report COMMAND STATUS OUTPUT
report() {
  status=$2
  if [ "$status" = 124 ]; then status="124, which means that its time ran out"; fi
  fail "\`$1\` ended with status $status:
$(printf '%s\n' "$3" | tail -n 30)"
}

await_cloud_init() {
  has cloud-init || return 0
  # One that ended with errors has ended all the same.
  limited "$LIMIT" cloud-init status --wait </dev/null >/dev/null 2>&1 || [ "$?" != 124 ] ||
    fail "cloud-init is still running after $LIMIT seconds. See /var/log/cloud-init-output.log."
}

# Another package manager often holds the lock for a while after boot.
when_unlocked() {
  waited=0
  until output=$(limited "$LIMIT" "$@" </dev/null 2>&1); do
    status=$?
    case $output in
      *"ould not get lock"* | *"nable to lock"* | *"is locked"* | *"nable to acquire"*)
        [ "$waited" -lt "$LIMIT" ] || fail "The package manager is still locked after $LIMIT seconds:
$output"
        sleep 2
        waited=$((waited + 2))
        ;;
      *) report "$*" "$status" "$output" ;;
    esac
  done
}

install_packages() {
  if has apt-get; then
    export DEBIAN_FRONTEND=noninteractive NEEDRESTART_MODE=l
    # One broken source fails the update, although the others may have all that is wanted.
    (when_unlocked apt-get update -q) || true
    when_unlocked apt-get install -qy -o Dpkg::Options::=--force-confold "$@"
  elif has dnf; then
    when_unlocked dnf install -y "$@"
  elif has yum; then
    when_unlocked yum install -y "$@"
  elif has zypper; then
    when_unlocked zypper --non-interactive --gpg-auto-import-keys install "$@"
  elif has apk; then
    when_unlocked apk add --update-cache "$@"
  else
    fail "The host has none of apt, dnf, yum, zypper and apk."
  fi
}

# The command goes through a file so that it stays off the process list.
run_command() {
  put "$STAGING/command" 600 "$1"
  (umask 077 && : >"$STAGING/output")
  # Steps ignore SIGPIPE, and a pipeline that inherited that might never end.
  (trap - PIPE && cd / && limited "$LIMIT" sh "$STAGING/command") </dev/null >"$STAGING/output" 2>&1 &&
    status=0 || status=$?
  output=$(tail -n 30 "$STAGING/output")
  rm -f "$STAGING/command" "$STAGING/output"
  [ "$status" = 0 ] || report "$1" "$status" "$output"
}
