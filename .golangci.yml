version: "2"

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, exhaustive, gocritic, misspell, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    misspell:
      ignore-rules: [labelled]
    depguard:
      # A package imports only the packages below it.
      rules:
        terraform:
          files: ["**/internal/**", "!**/internal/provider/**", "!**/internal/sandbox/**", "!**/internal/cmd/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/hashicorp, desc: only the package provider knows Terraform}
        provider:
          files: ["**/main.go", "**/internal/provider/**", "!**/internal/cmd/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: terraform-provider-tenant/internal/sandbox, desc: nothing of the sandbox is linked into the provider}
        reconcile:
          files: ["**/internal/reconcile/**", "!$test"]
          list-mode: lax
          allow:
            - terraform-provider-tenant/internal/analysis
            - terraform-provider-tenant/internal/cluster
            - terraform-provider-tenant/internal/concurrent
            - terraform-provider-tenant/internal/dataplane$
            - terraform-provider-tenant/internal/finding
            - terraform-provider-tenant/internal/kube
            - terraform-provider-tenant/internal/lease
            - terraform-provider-tenant/internal/manifest
            - terraform-provider-tenant/internal/mesh
            - terraform-provider-tenant/internal/ownership
            - terraform-provider-tenant/internal/plan
            - terraform-provider-tenant/internal/routing
          deny:
            - {pkg: terraform-provider-tenant/internal, desc: the runner knows proxies only through the dataplane interfaces}
        probe:
          files: ["**/internal/probe/**", "!$test"]
          list-mode: lax
          allow:
            - terraform-provider-tenant/internal/cluster
            - terraform-provider-tenant/internal/concurrent
            - terraform-provider-tenant/internal/curl
            - terraform-provider-tenant/internal/edgecheck
            - terraform-provider-tenant/internal/finding
            - terraform-provider-tenant/internal/kube
            - terraform-provider-tenant/internal/mesh
            - terraform-provider-tenant/internal/routing
            - terraform-provider-tenant/internal/spring
            - terraform-provider-tenant/internal/status
            - terraform-provider-tenant/internal/verdict
          deny:
            - {pkg: terraform-provider-tenant/internal, desc: a data source never uses the engine}
        status:
          files: ["**/internal/status/**", "**/internal/traffic/**", "!**/statustest/**", "!$test"]
          list-mode: lax
          allow:
            - terraform-provider-tenant/internal/cluster
            - terraform-provider-tenant/internal/concurrent
            - terraform-provider-tenant/internal/envoy
            - terraform-provider-tenant/internal/finding
            - terraform-provider-tenant/internal/kube
            - terraform-provider-tenant/internal/mesh
            - terraform-provider-tenant/internal/routing
          deny:
            - {pkg: terraform-provider-tenant/internal, desc: a data source never uses the engine}
        lease:
          files: ["**/internal/lease/**", "!$test"]
          list-mode: lax
          allow:
            - terraform-provider-tenant/internal/finding
            - terraform-provider-tenant/internal/kube
            - terraform-provider-tenant/internal/ownership
            - terraform-provider-tenant/internal/routing
          deny:
            - {pkg: terraform-provider-tenant/internal, desc: the lease reaches the cluster only through its Store}
        proxies:
          files: ["**/internal/dataplane/*/**", "!$test"]
          list-mode: lax
          allow:
            - terraform-provider-tenant/internal/concurrent
            - terraform-provider-tenant/internal/curl
            - terraform-provider-tenant/internal/dataplane$
            - terraform-provider-tenant/internal/dataplane/proxyset
            - terraform-provider-tenant/internal/edgecheck
            - terraform-provider-tenant/internal/envoy
            - terraform-provider-tenant/internal/finding
            - terraform-provider-tenant/internal/kube
            - terraform-provider-tenant/internal/mesh
            - terraform-provider-tenant/internal/routing
          deny:
            - {pkg: terraform-provider-tenant/internal, desc: a data plane knows no plan}
        clients:
          files: ["**/internal/edgecheck/**", "**/internal/envoy/**", "**/internal/curl/**", "!$test"]
          list-mode: lax
          allow:
            - terraform-provider-tenant/internal/curl
            - terraform-provider-tenant/internal/kube
            - terraform-provider-tenant/internal/routing
            - terraform-provider-tenant/internal/verdict
          deny:
            - {pkg: terraform-provider-tenant/internal, desc: a client knows no data plane}
        cluster:
          files: ["**/internal/cluster/**", "!$test"]
          list-mode: lax
          allow:
            - terraform-provider-tenant/internal/finding
            - terraform-provider-tenant/internal/kube
            - terraform-provider-tenant/internal/manifest
            - terraform-provider-tenant/internal/mesh
            - terraform-provider-tenant/internal/plan
            - terraform-provider-tenant/internal/routing
          deny:
            - {pkg: terraform-provider-tenant/internal, desc: cluster only reads the API}
        plan:
          files: ["**/internal/plan/**", "!$test"]
          list-mode: lax
          allow:
            - terraform-provider-tenant/internal/analysis
            - terraform-provider-tenant/internal/dataplane$
            - terraform-provider-tenant/internal/finding
            - terraform-provider-tenant/internal/manifest
            - terraform-provider-tenant/internal/mesh
            - terraform-provider-tenant/internal/ownership
            - terraform-provider-tenant/internal/routing
          deny:
            - {pkg: terraform-provider-tenant/internal, desc: a plan does no I/O}
        analysis:
          files: ["**/internal/analysis/**", "**/internal/dataplane/*.go", "!$test"]
          list-mode: lax
          allow:
            - terraform-provider-tenant/internal/dataplane$
            - terraform-provider-tenant/internal/mesh
            - terraform-provider-tenant/internal/routing
          deny:
            - {pkg: terraform-provider-tenant/internal, desc: these packages do no I/O}
        ownership:
          files: ["**/internal/ownership/**", "!$test"]
          list-mode: lax
          allow:
            - terraform-provider-tenant/internal/finding
            - terraform-provider-tenant/internal/manifest
            - terraform-provider-tenant/internal/routing
          deny:
            - {pkg: terraform-provider-tenant/internal, desc: ownership does no I/O}
        models:
          files: ["**/internal/finding/**", "**/internal/manifest/**", "**/internal/mesh/**", "**/internal/verdict/**", "!$test"]
          list-mode: lax
          allow:
            - terraform-provider-tenant/internal/routing
          deny:
            - {pkg: terraform-provider-tenant/internal, desc: these packages depend only on routing}
        leaves:
          files: ["**/internal/routing/**", "**/internal/spring/**", "**/internal/kube/**", "**/internal/concurrent/**", "!$test"]
          list-mode: lax
          deny:
            - {pkg: terraform-provider-tenant/internal, desc: these packages import no other}
        sandbox:
          files: ["**/internal/sandbox/**"]
          list-mode: lax
          allow: [terraform-provider-tenant/internal/sandbox]
          deny:
            - {pkg: terraform-provider-tenant/internal, desc: the sandbox tests the product and shares no code with it}
  exclusions:
    presets: [std-error-handling]
    rules:
      # This test helper returns the finding that it has asserted, and a finding is an error.
      - {linters: [errcheck], source: 'requireFinding\('}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [terraform-provider-tenant]
