# shellcheck shell=sh
# Confirms the NVIDIA driver and container runtime, and prints each GPU's model.

REPOSITORY=https://nvidia.github.io/libnvidia-container

add_nvidia_repository() {
  if has apt-get; then
    mkdir -p /etc/apt/keyrings
    curl -fsSL -m 60 -o /etc/apt/keyrings/nvidia-container-toolkit.asc "$REPOSITORY/gpgkey"
    put /etc/apt/sources.list.d/nvidia-container-toolkit.list 644 \
      "deb [signed-by=/etc/apt/keyrings/nvidia-container-toolkit.asc] $REPOSITORY/stable/deb/\$(ARCH) /
"
  elif has dnf || has yum || has zypper; then
    if has zypper; then folder=/etc/zypp/repos.d; else folder=/etc/yum.repos.d; fi
    curl -fsSL -m 60 -o "$folder/nvidia-container-toolkit.repo" "$REPOSITORY/stable/rpm/nvidia-container-toolkit.repo"
  fi
}

has nvidia-smi || fail "The NVIDIA driver is not installed: nvidia-smi is missing. Put it in the image, or install it with node_prep."
models=$(limited 120 nvidia-smi --query-gpu=name --format=csv,noheader) ||
  fail "The NVIDIA driver does not work, which a reboot often cures. nvidia-smi ended with status $?: $models"
# Every line that is left counts as a GPU.
models=$(printf '%s\n' "$models" | sed '/^WARNING/d')
[ -n "$models" ] || fail "nvidia-smi finds no GPU."

if ! has nvidia-container-runtime; then
  [ -n "$INSTALL_TOOLKIT" ] || fail "nvidia-container-runtime is missing. Set gpu.install_toolkit = true, or install the NVIDIA container toolkit."
  await_cloud_init
  # The host's own sources come first, since a mirror may be all that it can reach.
  if ! (install_packages nvidia-container-toolkit); then
    echo "The host's own sources did not give the toolkit, so NVIDIA's repository was tried." >&2
    add_nvidia_repository
    install_packages nvidia-container-toolkit
  fi
  has nvidia-container-runtime || fail "The package nvidia-container-toolkit is installed, but nvidia-container-runtime is missing."
fi
printf '%s\n' "$models"
