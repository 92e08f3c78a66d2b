terraform {
  required_providers {
    tenant = { source = "terraform.local/local/tenant" }
  }
}

variable "adopt_existing" {
  type    = bool
  default = false
}

variable "verify" {
  type    = bool
  default = true
}

variable "auth_local" {
  type    = object({ percent = number, sticky = optional(object({ header = string })) })
  default = null
}

variable "request_headers" {
  type    = map(string)
  default = null
}

locals {
  services = { for name, service in var.services : name => merge(service, { local = name == "svc-auth-back" ? var.auth_local : null }) }
}

provider "tenant" {
  # The last phase destroys the tenants while their pods run.
  allow_disruption = ["*"]
}

resource "tenant_routing" "this" {
  for_each = var.tenants

  tenant_id        = each.key
  services         = local.services
  redirect_enabled = var.enabled
  edge             = { host = var.host, tls = false, request_headers = var.request_headers, check = var.verify }
  analysis         = var.verify ? null : { enabled = false }
  adopt_existing   = var.adopt_existing
}
