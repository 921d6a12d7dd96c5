# shellcheck shell=sh
# Sends downloads through PROXY, or else through the machine's own proxy.

use_proxy() {
  # sudo drops the login's proxy settings, so take the machine's.
  for line in $(grep -iE '^(export +)?(https?|no)_proxy=' /etc/environment 2>/dev/null | sed 's/^export *//' | tr -d "\"' "); do
    export "${line?}"
  done
  # curl reads only the lower-case form of this one, and wget of all three.
  export http_proxy="${http_proxy:-${HTTP_PROXY:-}}" https_proxy="${https_proxy:-${HTTPS_PROXY:-}}"
  export no_proxy="${no_proxy:-${NO_PROXY:-}}"
  if [ -n "$PROXY" ]; then
    export http_proxy="$PROXY" https_proxy="$PROXY"
    unset no_proxy NO_PROXY
  fi
}
