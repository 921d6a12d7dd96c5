terraform {
  required_providers {
    k3s = { source = "terraform.local/local/k3s" }
  }
}

provider "k3s" {
  ssh       = { config_file = var.ssh_config_file }
  artifacts = { installer_url = var.installer_url, base_url = var.base_url }
}

resource "k3s_server" "this" {
  for_each = var.servers
  host     = each.value
  cluster  = "quickstart"
  servers  = values(var.servers)
  release  = var.release
}

locals {
  join = values(k3s_server.this)[0].join
}

resource "k3s_agent" "this" {
  for_each = var.agents
  host     = each.value
  join     = local.join
}

resource "kubeconfig_context" "this" {
  provider = k3s
  name     = "k3s-quickstart"
  join     = local.join
  path     = var.kubeconfig_path
}

output "context" {
  description = "Pass it to kubectl as --context."
  value       = kubeconfig_context.this.name
}
