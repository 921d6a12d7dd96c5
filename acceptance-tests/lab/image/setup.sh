#!/bin/sh
# Turns plain Debian into a lab host. Runs once, while the image is built.
set -eu
here=$(dirname "$0")

install -m 755 "$here/lab-init.sh" /usr/local/sbin/lab-init

# These units would touch the kernel and devices that hosts share with the real machine,
# or wake up in the middle of a test.
for unit in \
  systemd-sysctl.service systemd-modules-load.service modprobe@.service kmod-static-nodes.service \
  systemd-udevd.service systemd-udevd-control.socket systemd-udevd-kernel.socket \
  systemd-udev-trigger.service systemd-binfmt.service proc-sys-fs-binfmt_misc.automount \
  proc-sys-fs-binfmt_misc.mount getty.target getty@.service console-getty.service \
  getty-static.service serial-getty@.service container-getty@.service autovt@.service \
  systemd-timesyncd.service systemd-pstore.service systemd-random-seed.service \
  systemd-remount-fs.service systemd-journald-audit.socket systemd-logind.service \
  sys-kernel-debug.mount sys-kernel-tracing.mount sys-kernel-config.mount \
  sys-fs-fuse-connections.mount dev-hugepages.mount apt-daily.timer apt-daily-upgrade.timer \
  e2scrub_all.timer e2scrub_reap.service fstrim.timer dpkg-db-backup.timer; do
  ln -sf /dev/null "/etc/systemd/system/$unit"
done

# Every install and uninstall reloads systemd, which runs each generator and reads each unit. These
# are all for booting real hardware.
rm -f /lib/systemd/system-generators/*
(cd /lib/systemd/system && rm -rf initrd* systemd-boot-* systemd-pcr* systemd-repart* systemd-sysext* \
  systemd-sysupdate* systemd-network* systemd-hibernate* systemd-suspend* systemd-hybrid* \
  systemd-fsck* systemd-growfs* systemd-quota* systemd-rfkill* systemd-backlight* systemd-ask-* \
  sysinit.target.wants/systemd-pcr* sysinit.target.wants/systemd-repart* ./*.wants/systemd-ask-*)

# K3s brings its own containerd, so a bare host runs none.
systemctl disable containerd.service
mkdir -p /etc/systemd/system-preset
echo 'disable containerd.service' >/etc/systemd/system-preset/10-lab.preset

# The installer prefers OpenRC wherever it can run, so it stays off until a test turns it on.
chmod -x /sbin/openrc /sbin/openrc-run

# Each host gets its own identity and package source at first boot.
rm -f /etc/ssh/ssh_host_* /etc/apt/sources.list /etc/apt/sources.list.d/* /var/lib/dbus/machine-id
rm -f /etc/apt/apt.conf.d/99mmdebstrap
: >/etc/machine-id

# Tests count logins and commands in the journal, so it must get every line.
printf 'HostKey /etc/ssh/ssh_host_ed25519_key\nLogLevel VERBOSE\n' >/etc/ssh/sshd_config.d/lab.conf
mkdir -p /etc/systemd/journald.conf.d
printf '[Journal]\nReadKMsg=no\nRateLimitBurst=0\n' >/etc/systemd/journald.conf.d/lab.conf

useradd --create-home --shell /bin/bash ubuntu
echo 'ubuntu ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/ubuntu
chmod 440 /etc/sudoers.d/ubuntu

mkdir -p /opt/lab
python3 "$here/pod_images.py" /opt/lab/images.tar
chmod 444 /opt/lab/images.tar
