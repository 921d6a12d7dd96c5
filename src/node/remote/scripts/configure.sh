# shellcheck shell=sh
# Makes config.yaml the whole configuration. Drop-ins would override it, so they are set aside.

if [ -f "$ETC/config.yaml" ]; then put "$ETC/config.yaml.previous" 600 "$(cat "$ETC/config.yaml")
"; fi
put "$ETC/config.yaml" 600 "$CONFIG"
for file in "$ETC"/config.yaml.d/*.yaml "$ETC"/config.yaml.d/*.yml; do
  if [ -f "$file" ]; then mv -f "$file" "$file.previous"; fi
done
if [ -n "$HAS_REGISTRIES" ]; then put "$ETC/registries.yaml" 600 "$REGISTRIES"; else rm -f "$ETC/registries.yaml"; fi
