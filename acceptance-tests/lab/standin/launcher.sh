#!/bin/sh
# A stand-in for @NAME@, for tests only. A zip archive of Python code follows this script.
# The commands that callers poll are served here, so that they do not wait for Python to start.
case "${0##*/}" in
  kubectl | crictl | ctr) set -- "${0##*/}" "$@" ;;
esac
case "${1:-}" in
  --version | -v)
    echo "@NAME@ version @TAG@ (@COMMIT@)"
    echo "go version go1.24.9"
    exit 0
    ;;
  kubectl)
    shift
    if [ -z "${KUBECONFIG:-}" ] && [ -e /etc/rancher/@NAME@/@NAME@.yaml ]; then
      export KUBECONFIG=/etc/rancher/@NAME@/@NAME@.yaml
    fi
    exec /opt/lab/kubernetes/@KUBERNETES@/bin/kubectl "$@"
    ;;
  ctr)
    shift
    exec /usr/bin/ctr --address /run/k3s/containerd/containerd.sock --namespace k8s.io "$@"
    ;;
esac
exec /usr/bin/python3 -I "$0" "$@"
