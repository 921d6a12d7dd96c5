# shellcheck shell=sh
# Prints the cluster's Nodes, their leases, and etcd's members with the health of each.

section api
kubectl get nodes,leases -n kube-node-lease -o json --request-timeout=15s || exit 1

if [ -d "$DATA/server/db/etcd/member/wal" ]; then
  section etcd
  if has curl && members=$(etcd_post list '{}' 2>/dev/null); then
    section members && printf '%s' "$members"
    section health
    for url in $(printf '%s' "$members" | tr -d ' \n' | grep -o '"clientURLs":\["[^"]*' | cut -d'"' -f4); do
      (
        answer=$(etcd_curl -m 4 "$url/health" 2>/dev/null)
        # A port that speaks only gRPC shows that it is alive by refusing the request.
        case "$? $answer" in
          6\ * | 7\ * | 28\ * | 35\ * | 60\ * | *'"health":"false"'*) ;;
          *) echo "$url" ;;
        esac
      ) &
    done
    wait
  fi
fi
section end
