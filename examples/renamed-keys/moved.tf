moved {
  from = module.legacy_edge[0].module.transit[0].aws_route.to_b["private:10.20.0.0/16"]
  to   = module.legacy_edge[0].module.transit[0].aws_route.to_b["alb:10.20.0.0/16"]
}

moved {
  from = module.legacy_edge[0].module.alb.aws_lb_target_group_attachment.this["svc-auth-back/one"]
  to   = module.legacy_edge[0].module.alb.aws_lb_target_group_attachment.this["svc-auth-back/primary"]
}
