terraform {
  required_providers {
    kubernetes = { source = "hashicorp/kubernetes" }
  }
}

resource "kubernetes_manifest" "services" {
  for_each = local.services

  manifest = each.value
}

resource "kubernetes_manifest" "entries" {
  for_each = local.entries

  manifest = each.value
}

resource "kubernetes_manifest" "rules" {
  for_each = local.rules

  manifest = each.value
}

resource "kubernetes_manifest" "routes" {
  for_each = local.routes

  manifest = each.value

  depends_on = [kubernetes_manifest.entries, kubernetes_manifest.rules]
}
