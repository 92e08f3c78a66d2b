# A module for each tenant costs the CLI about half of what one for_each over all objects does.
module "tenant" {
  source   = "./tenant"
  for_each = var.tenants

  tenant   = each.key
  services = var.services
  host     = var.host
  enabled  = var.enabled
}
