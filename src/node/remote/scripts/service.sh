# shellcheck shell=sh
# The service UNIT, under systemd or OpenRC.

RETIRED=/run/systemd/system/$UNIT.service.d/terraform-retired.conf
STARTED='--- started by terraform-provider-k3s'

enable_service() {
  if [ "$INIT" = openrc ]; then
    rc-update add "$UNIT" default >&2
  elif [ -f "$RETIRED" ]; then
    rm -f "$RETIRED"
    systemctl daemon-reload
    systemctl enable --quiet --no-reload "$UNIT"
  else
    systemctl is-enabled --quiet "$UNIT" || systemctl enable --quiet --no-reload "$UNIT"
  fi
}

stop_service() {
  [ -f "$(unit_file "$UNIT")" ] || return 0
  if [ "$INIT" = openrc ]; then rc-service --ifstarted "$UNIT" stop >&2; else systemctl stop "$UNIT"; fi
}

disable_service() {
  [ -f "$(unit_file "$UNIT")" ] || return 0
  if [ "$INIT" = openrc ]; then rm -f "/etc/runlevels/default/$UNIT"; else systemctl disable --quiet --no-reload "$UNIT"; fi
}

retire_service() {
  disable_service
  if [ "$INIT" = systemd ]; then
    put "$RETIRED" 644 '[Service]
Restart=no
'
    systemctl daemon-reload
  fi
}

# A blocking start never returns while the service waits for its cluster. The stop does block, so
# that nothing seen afterwards comes from the old process.
restart_service() {
  enable_service
  stop_service
  now=$(date +%s%3N)
  case $now in ?????????????) ;; *) now=$(date +%s)000 ;; esac
  if [ "$INIT" = openrc ]; then
    echo "$STARTED" >>"/var/log/$UNIT.log"
    rc-service "$UNIT" start >&2
  else
    systemctl reset-failed "$UNIT" 2>/dev/null || true
    systemctl start --no-block "$UNIT"
  fi
  echo "$now"
}

await_service() {
  tries=0
  while [ "$tries" -lt 20 ] && [ "$(activity "$UNIT")" != active ]; do
    sleep 0.25 2>/dev/null || sleep 1
    tries=$((tries + 1))
  done
  if [ "$INIT" = openrc ]; then
    tail -n 3000 "/var/log/$UNIT.log" | awk -v mark="$STARTED" '$0 == mark { n = 0; next } { line[n++] = $0 } END { for (i = 0; i < n; i++) print line[i] }'
  else
    journalctl --unit "$UNIT" --since "@$SINCE" --output cat --no-pager --quiet | tail -n 3000
  fi | cut -c 1-400
}
