# shellcheck shell=sh
# Puts the staged release in place, and has the installer write the unit. Nothing is started.

cd "$STAGING" || exit 1
DATA=${DATA_DIR:-$DATA}

if [ -z "$PROGRAM" ] || [ "$PROGRAM" = "/usr/bin/$NAME" ]; then
  bin=/usr/local/bin
  { mkdir -p "$bin" && [ -w "$bin" ]; } 2>/dev/null || bin=/opt/bin
  mkdir -p "$bin"
else
  bin=${PROGRAM%/*}
fi
source=$PROGRAM
if [ -f "$PROGRAM_FILE" ]; then source=$PROGRAM_FILE; fi
cp "$source" "$bin/$NAME.part"
chmod 755 "$bin/$NAME.part"
found=$("$bin/$NAME.part" --version | awk 'NR == 1 { print $3 }')
if [ "$found" != "$RELEASE" ]; then
  rm -rf "$bin/$NAME.part" "$STAGING"
  fail "The program is ${found:-not one that runs here}, and $RELEASE was asked for."
fi
mv -f "$bin/$NAME.part" "$bin/$NAME"
# Under SELinux its label comes from its name, and the installer sets it only if it downloads.
if has restorecon; then restorecon "$bin/$NAME" || true; fi

if [ -n "$IMAGES" ] && [ -f "$IMAGES" ]; then
  mkdir -p "$DATA/agent/images"
  mv -f "$IMAGES" "$DATA/agent/images/"
fi

# The installer rebuilds the environment file. What stands for a flag has moved to config.yaml;
# the rest, such as proxies, is kept.
environment=$(environment_file "$UNIT")
flag_line="^(export +)?${UPPER_NAME}_($FLAG_VARIABLES)="
kept=$(grep -vE "$flag_line" "$environment" 2>/dev/null || true)
for file in "/etc/default/$UNIT" "/etc/sysconfig/$UNIT"; do
  if grep -qsE "$flag_line" "$file"; then sed -i.previous -E "/$flag_line/d" "$file"; fi
done

# All that is left for the installer to download is the SELinux policy.
if has rpm && rpm -q "$NAME-selinux" >/dev/null 2>&1; then SKIP_DOWNLOAD=true; fi
use_proxy
TMPDIR=$STAGING INSTALL_K3S_VERSION=$RELEASE INSTALL_K3S_BIN_DIR=$bin \
  INSTALL_K3S_SKIP_DOWNLOAD=$SKIP_DOWNLOAD INSTALL_K3S_SKIP_ENABLE=true INSTALL_K3S_SKIP_START=true \
  sh install.sh "$ROLE" >&2

# This also drops the download proxy, which the installer has copied there.
put "$environment" 600 "$kept
"
if [ "$INIT" = systemd ]; then systemctl daemon-reload; fi
cd /
rm -rf "$STAGING"
