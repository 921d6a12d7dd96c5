variable "servers" {
  description = "One, three or five servers: a stable name for each, and its [user@]host[:port]."
  type        = map(string)
}

variable "agents" {
  description = "Agents, in the same form. Without any, the servers run the pods."
  type        = map(string)
  default     = {}
}

variable "release" {
  description = "The K3s release."
  type        = string
  default     = "v1.34.3+k3s1"
}

variable "ssh_config_file" {
  description = "An SSH config to use in place of ~/.ssh/config."
  type        = string
  default     = null
}

variable "installer_url" {
  description = "A mirror of the K3s install script."
  type        = string
  default     = null
}

variable "base_url" {
  description = "A mirror of the K3s releases."
  type        = string
  default     = null
}

variable "kubeconfig_path" {
  description = "The kubeconfig that gets the context. Default: the one kubectl uses."
  type        = string
  default     = null
}
