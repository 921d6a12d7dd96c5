#!/bin/sh
# A host's first process: makes an unprivileged container fit for systemd and the kubelet.
set -eu

first_boot() {
  ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key
  for user in root ubuntu; do
    home=$(getent passwd "$user" | cut -d: -f6)
    install -d -m 700 -o "$user" -g "$user" "$home/.ssh"
    echo "$LAB_PUBLIC_KEY" >"$home/.ssh/authorized_keys"
    chown "$user:" "$home/.ssh/authorized_keys"
  done
  echo "deb [trusted=yes] $LAB_APT_URL ./" >/etc/apt/sources.list
  mkdir /etc/lab
  if [ -n "$LAB_LIGHT" ]; then
    touch /etc/lab/light
  fi
}

own_cgroups() {
  mount -o remount,rw /sys/fs/cgroup
  findmnt --raw --noheadings --types cgroup,cgroup2 --output TARGET | while read -r target; do
    mount -o remount,bind,rw "$target"
  done
  if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
    return
  fi
  # On cgroup v1, systemd would mount the controllers that the real machine has left unmounted.
  for controller in net_cls,net_prio perf_event hugetlb cpu,cpuacct; do
    if ! mountpoint -q "/sys/fs/cgroup/$controller"; then
      mkdir -p "/sys/fs/cgroup/$controller"
      mount -t tmpfs -o ro,size=4k none "/sys/fs/cgroup/$controller"
    fi
  done
}

# Shows this host its own value of a machine-wide kernel setting.
private_sysctl() {
  mkdir -p "$(dirname "/run/lab-sysctl/$1")"
  echo "$2" >"/run/lab-sysctl/$1"
  mount --bind "/run/lab-sysctl/$1" "/proc/sys/$1"
}

[ -d /etc/lab ] || first_boot
own_cgroups

# Network settings belong to the container. The rest of /proc/sys stays read-only.
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,rw /proc/sys/net

# The kubelet exits unless it finds these values or can write them.
private_sysctl vm/overcommit_memory 1
private_sysctl vm/panic_on_oom 0
private_sysctl kernel/panic 10
private_sysctl kernel/panic_on_oops 1
private_sysctl kernel/keys/root_maxkeys 1000000
private_sysctl kernel/keys/root_maxbytes 25000000
private_sysctl kernel/random/boot_id "$(cat /proc/sys/kernel/random/uuid)"
[ -e /dev/kmsg ] || ln -s /dev/null /dev/kmsg

# K3s picks its address by the default route, which an internal Docker network lacks.
ip route replace default via "$LAB_GATEWAY"

mount --make-rshared /
exec env -i container=docker /sbin/init
