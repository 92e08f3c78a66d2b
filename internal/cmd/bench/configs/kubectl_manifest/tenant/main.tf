terraform {
  required_providers {
    kubectl = { source = "hashicorp/kubectl" }
  }
}

resource "kubectl_manifest" "services" {
  for_each = local.services

  yaml_body         = yamlencode(each.value)
  server_side_apply = true
  validate_schema   = false
  wait_for_rollout  = false
}

resource "kubectl_manifest" "entries" {
  for_each = local.entries

  yaml_body         = yamlencode(each.value)
  server_side_apply = true
  validate_schema   = false
  wait_for_rollout  = false
}

resource "kubectl_manifest" "rules" {
  for_each = local.rules

  yaml_body         = yamlencode(each.value)
  server_side_apply = true
  validate_schema   = false
  wait_for_rollout  = false
}

resource "kubectl_manifest" "routes" {
  for_each = local.routes

  yaml_body         = yamlencode(each.value)
  server_side_apply = true
  validate_schema   = false
  wait_for_rollout  = false

  depends_on = [kubectl_manifest.entries, kubectl_manifest.rules]
}
