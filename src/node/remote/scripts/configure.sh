# shellcheck shell=sh
# Makes config.yaml the whole configuration. Drop-ins would override it, so they are set aside.

# Files that the provider did not write are kept beside their replacements.
for file in "$ETC/config.yaml" "$ETC/registries.yaml"; do
  if [ -f "$file" ] && ! grep -qs '^# Written by terraform-provider-k3s' "$ETC/config.yaml"; then
    (umask 077 && cat "$file" >"$file.previous")
  fi
done
if [ -n "$HAS_REGISTRIES" ]; then put "$ETC/registries.yaml" 600 "$REGISTRIES"; else rm -f "$ETC/registries.yaml"; fi
put "$ETC/config.yaml" 600 "$CONFIG"
for file in "$ETC"/config.yaml.d/*.yaml "$ETC"/config.yaml.d/*.yml; do
  if [ -f "$file" ]; then mv -f "$file" "$file.previous"; fi
done
