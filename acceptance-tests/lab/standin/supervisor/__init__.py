"""A stand-in for the K3s program, which runs upstream etcd and Kubernetes. For tests only."""
