variable "project" {
  description = "The project to run the broker in. Give it one of its own: whoever can deploy there can mint."
  type        = string
}

variable "region" {
  description = "The Cloud Run region."
  type        = string
}

variable "image" {
  description = "The image built from deploy/Containerfile, best named by its digest."
  type        = string
}

variable "name" {
  description = "The name of the service and of its account."
  type        = string
  default     = "federant"
}

variable "setup" {
  description = "The text of federant.yaml, of at most 64 KiB."
  type        = string
  default     = "version: 1"
}

variable "workspaces" {
  description = "Terraform workspaces and their service accounts, as in SA_MAPPING_CONFIG."
  type        = any
  default     = {}
}

variable "token_keys" {
  description = "The Secret Manager secret that holds FEDERANT_TOKEN_KEYS, and its version. Pools need it."
  type        = object({ secret_id = string, version = string })
  default     = null

  validation {
    condition = var.token_keys != null || alltrue([
      for project in try(values(yamldecode(var.setup).projects), []) : try(length(project.pools), 0) == 0
    ])
    error_message = "A set-up with pools needs token keys."
  }
}

variable "environment" {
  description = "Further variables for the broker, such as FEDERANT_TERRAFORM_URL or DEBUG."
  type        = map(string)
  default     = {}
}

variable "max_instances" {
  description = "A bound on what anonymous callers can make you pay for."
  type        = number
  default     = 10
}
