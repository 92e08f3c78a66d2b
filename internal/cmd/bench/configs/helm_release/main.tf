terraform {
  required_providers {
    helm = { source = "hashicorp/helm" }
  }
}

provider "helm" {
  burst_limit = 1000
  qps         = 1000
}

resource "helm_release" "this" {
  for_each = var.tenants

  name      = "routing"
  namespace = each.key
  chart     = "${path.module}/chart"
  values    = [yamlencode({ services = var.services, host = var.host, enabled = var.enabled })]
  wait      = false

  disable_openapi_validation = true
  disable_webhooks           = true
  skip_crds                  = true
}
