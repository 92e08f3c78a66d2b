variable "tenants" {
  description = "The tenants that this configuration manages."
  type        = set(string)
}

data "tenant_routing_fleet" "found" {}

import {
  # A tenant that has no objects yet is created, and one of another configuration is left alone.
  for_each = setintersection(keys(data.tenant_routing_fleet.found.tenants), var.tenants)
  to       = tenant_routing.tenant[each.key]
  id       = each.key
}

resource "tenant_routing" "tenant" {
  for_each = var.tenants

  tenant_id = each.key
  services = {
    svc-auth-back = { port = 60081, selector = { app = "auth-back" } }
  }
  redirect_enabled = true
  edge             = { host = "dev.example.com", tls = false }
}
