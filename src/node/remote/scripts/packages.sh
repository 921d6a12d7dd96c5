# shellcheck shell=sh
# Installing packages, and running the user's commands, on a machine that may have just booted.

await_cloud_init() {
  if has cloud-init; then limited "$LIMIT" cloud-init status --wait >/dev/null 2>&1 || true; fi
}

# Another package manager often holds the lock for a while after boot.
when_unlocked() {
  waited=0
  until output=$(limited "$LIMIT" "$@" 2>&1); do
    case $output in
      *"ould not get lock"* | *"nable to lock"* | *"is locked"* | *"nable to acquire"*)
        [ "$waited" -lt "$LIMIT" ] || fail "$output"
        sleep 2
        waited=$((waited + 2))
        ;;
      *) fail "\`$*\` failed:
$(printf '%s\n' "$output" | tail -n 30)" ;;
    esac
  done
}

install_packages() {
  if has apt-get; then
    export DEBIAN_FRONTEND=noninteractive NEEDRESTART_MODE=l
    when_unlocked apt-get update -q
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
  (cd / && limited "$LIMIT" sh "$STAGING/command") >"$STAGING/output" 2>&1 && status=0 || status=$?
  output=$(tail -n 30 "$STAGING/output")
  rm -f "$STAGING/command" "$STAGING/output"
  if [ "$status" = 124 ]; then status="124, which means that its time ran out"; fi
  [ "$status" = 0 ] || fail "\`$1\` ended with status $status:
$output"
}
