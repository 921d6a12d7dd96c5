# shellcheck shell=sh
# Gathers the installer and the verified files of RELEASE in the staging folder.
# With PUSHED set, the workstation brings them, and this prints those that are still wanted.

download() {
  for attempt in 1 2 3 4; do
    if has curl; then
      # On standard input, since a mirror's URL may hold a password.
      printf 'url = "%s"\n' "$1" |
        curl -fsSL --config - --connect-timeout 15 --speed-limit 1 --speed-time 60 -o "$2.part" && status=0 || status=$?
    else
      wget -q -T 60 -O "$2.part" "$1" && status=0 || status=$?
    fi
    if [ "$status" = 0 ]; then
      mv -f "$2.part" "$2"
      if [ -z "${3:-}" ] || matches "$2" "$3"; then return 0; fi
      echo "The checksum of $2 is not the one in $CHECKSUMS." >&2
    fi
    rm -f "$2" "$2.part"
    [ "$attempt" = 4 ] || sleep "$attempt"
  done
  fail "Could not download $1."
}

matches() { [ -f "$1" ] && [ "$(sha256sum <"$1" | cut -d' ' -f1)" = "$2" ]; }

# obtain FILE INSTALLED: a copy that is already in use serves as well as a staged one.
obtain() {
  sum=$(awk -v file="$1" '$2 == file || $2 == "*" file { print $1 }' "$CHECKSUMS")
  [ -n "$sum" ] || fail "$CHECKSUMS does not list $1."
  if matches "$1" "$sum"; then return 0; fi
  rm -f "$1"
  if matches "$2" "$sum"; then return 0; fi
  if [ -n "$PUSHED" ]; then wanted="$wanted $1"; else download "$RELEASE_URL/$1" "$1" "$sum"; fi
}

mkdir -p "$STAGING"
chmod 700 "$STAGING"
cd "$STAGING" || exit 1
if [ "$(cat ready 2>/dev/null)" = "$RELEASE $IMAGES" ]; then exit 0; fi
rm -f ready

if [ -n "$PUSHED" ]; then
  put ./install.sh 600 "$INSTALLER_TEXT"
  put "./$CHECKSUMS" 600 "$CHECKSUMS_TEXT"
else
  # sudo drops the login's proxy settings, so take the machine's.
  for line in $(grep -iE '^(export +)?(https?|no)_proxy=' /etc/environment 2>/dev/null | sed 's/^export *//' | tr -d "\"' "); do
    export "${line?}"
  done
  if [ -n "$PROXY" ]; then
    export http_proxy="$PROXY" https_proxy="$PROXY"
    unset no_proxy NO_PROXY
  fi
  download "$INSTALLER_URL" install.sh
  download "$RELEASE_URL/$CHECKSUMS" "$CHECKSUMS"
fi
# The installer has no published checksum. This at least refuses an error page.
{ [ "$(head -c 2 install.sh)" = '#!' ] && sh -n install.sh; } || fail "The installer is not a whole shell script."

wanted=
obtain "$PROGRAM_FILE" "$PROGRAM"
if [ -n "$IMAGES" ]; then obtain "$IMAGES" "$DATA/agent/images/$IMAGES"; fi
if [ -n "$wanted" ]; then echo "$wanted"; else echo "$RELEASE $IMAGES" >ready; fi
