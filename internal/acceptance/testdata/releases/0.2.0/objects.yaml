apiVersion: v1
kind: Service
metadata:
  annotations:
    tenant-routing.internal/owner-id: q5khaoknbm4xr7lkmezgclbdwv
  labels:
    app.kubernetes.io/managed-by: terraform-provider-tenant
  name: svc-auth-back
  namespace: release-0-2-0-off
spec:
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - appProtocol: http
    name: http
    port: 60081
    protocol: TCP
    targetPort: 60081
  selector:
    app: auth-back
  sessionAffinity: None
  type: ClusterIP
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata:
  annotations:
    tenant-routing.internal/owner-id: ryzrtf3yeb7kdpsaqzhy4bp6sj
  labels:
    app.kubernetes.io/managed-by: terraform-provider-tenant
  name: release-0-2-0-on-edge-1a794d3c
  namespace: release-0-2-0-on
spec:
  exportTo:
  - .
  host: dev.example.com.1a794d3c.tenant-routing.internal
  trafficPolicy:
    connectionPool:
      http:
        h2UpgradePolicy: DO_NOT_UPGRADE
        idleTimeout: 30s
      tcp:
        connectTimeout: 3s
    outlierDetection:
      baseEjectionTime: 30s
      consecutive5xxErrors: 0
      consecutiveLocalOriginFailures: 2
      maxEjectionPercent: 50
      splitExternalLocalOriginErrors: true
    tls:
      mode: DISABLE
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    tenant-routing.internal/owner-id: ryzrtf3yeb7kdpsaqzhy4bp6sj
  labels:
    app.kubernetes.io/managed-by: terraform-provider-tenant
  name: svc-auth-back
  namespace: release-0-2-0-on
spec:
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - appProtocol: http
    name: http
    port: 60081
    protocol: TCP
    targetPort: 60081
  selector:
    app: auth-back
  sessionAffinity: None
  type: ClusterIP
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata:
  annotations:
    tenant-routing.internal/owner-id: ryzrtf3yeb7kdpsaqzhy4bp6sj
    tenant-routing.internal/redirected: svc-auth-back
  labels:
    app.kubernetes.io/managed-by: terraform-provider-tenant
    networking.istio.io/enable-autoallocate-ip: "false"
  name: release-0-2-0-on-edge-1a794d3c
  namespace: release-0-2-0-on
spec:
  endpoints:
  - address: dev.example.com.
  exportTo:
  - .
  hosts:
  - dev.example.com.1a794d3c.tenant-routing.internal
  location: MESH_EXTERNAL
  ports:
  - name: http
    number: 80
    protocol: HTTP
    targetPort: 80
  resolution: DNS
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  annotations:
    tenant-routing.internal/owner-id: ryzrtf3yeb7kdpsaqzhy4bp6sj
  labels:
    app.kubernetes.io/managed-by: terraform-provider-tenant
  name: release-0-2-0-on-auth-back-redirect-to-a
  namespace: release-0-2-0-on
spec:
  exportTo:
  - .
  gateways:
  - mesh
  hosts:
  - svc-auth-back.release-0-2-0-on.svc.cluster.local
  http:
  - headers:
      request:
        remove:
        - x-envoy-peer-metadata
        - x-envoy-peer-metadata-id
        set:
          x-tenant-routing-service: svc-auth-back
          x-tenant-routing-tenant: release-0-2-0-on
      response:
        set:
          x-tenant-routing-edge: dev.example.com
    name: tenant-routing-7aaabaac
    retries:
      attempts: 2
      retryOn: connect-failure,refused-stream
    rewrite:
      authority: dev.example.com
    route:
    - destination:
        host: dev.example.com.1a794d3c.tenant-routing.internal
        port:
          number: 80
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata:
  annotations:
    tenant-routing.internal/keys: '{"labels":["environment"]}'
    tenant-routing.internal/owner-id: 7zz2ux34mwwkuib6eorn746nwp
  labels:
    app.kubernetes.io/managed-by: terraform-provider-tenant
    environment: dev
  name: release-0-2-0-tls-edge-08fb9e3e
  namespace: release-0-2-0-tls
spec:
  exportTo:
  - .
  host: dev.example.com.08fb9e3e.tenant-routing.internal
  subsets:
  - name: tls
  trafficPolicy:
    connectionPool:
      http:
        h2UpgradePolicy: DO_NOT_UPGRADE
        idleTimeout: 30s
      tcp:
        connectTimeout: 3s
    outlierDetection:
      baseEjectionTime: 30s
      consecutive5xxErrors: 0
      consecutiveLocalOriginFailures: 2
      maxEjectionPercent: 50
      splitExternalLocalOriginErrors: true
    tls:
      caCertificates: /etc/certs/legacy-ca.pem
      mode: SIMPLE
      sni: dev.example.com
      subjectAltNames:
      - dev.example.com
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    prometheus.io/scrape: "true"
    tenant-routing.internal/keys: '{"labels":["environment"],"serviceLabels":["team"],"serviceAnnotations":["prometheus.io/scrape"]}'
    tenant-routing.internal/owner-id: 7zz2ux34mwwkuib6eorn746nwp
  labels:
    app.kubernetes.io/managed-by: terraform-provider-tenant
    environment: dev
    team: identity
  name: svc-auth-back
  namespace: release-0-2-0-tls
spec:
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - appProtocol: http
    name: http-api
    port: 60081
    protocol: TCP
    targetPort: web
  - appProtocol: http
    name: metrics
    port: 9090
    protocol: TCP
    targetPort: 9090
  selector:
    app: auth-back
  sessionAffinity: None
  type: ClusterIP
---
apiVersion: v1
kind: Service
metadata:
  annotations:
    tenant-routing.internal/keys: '{"labels":["environment"]}'
    tenant-routing.internal/owner-id: 7zz2ux34mwwkuib6eorn746nwp
  labels:
    app.kubernetes.io/managed-by: terraform-provider-tenant
    environment: dev
  name: svc-c2c-back
  namespace: release-0-2-0-tls
spec:
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - appProtocol: http
    name: http
    port: 60084
    protocol: TCP
    targetPort: 60084
  selector:
    app: c2c-back
  sessionAffinity: None
  type: ClusterIP
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata:
  annotations:
    tenant-routing.internal/keys: '{"labels":["environment"]}'
    tenant-routing.internal/owner-id: 7zz2ux34mwwkuib6eorn746nwp
    tenant-routing.internal/redirected: svc-auth-back
  labels:
    app.kubernetes.io/managed-by: terraform-provider-tenant
    environment: dev
    networking.istio.io/enable-autoallocate-ip: "false"
  name: release-0-2-0-tls-edge-08fb9e3e
  namespace: release-0-2-0-tls
spec:
  endpoints:
  - address: 192.0.2.7
  exportTo:
  - .
  hosts:
  - dev.example.com.08fb9e3e.tenant-routing.internal
  location: MESH_EXTERNAL
  ports:
  - name: http
    number: 80
    protocol: HTTP
    targetPort: 8443
  resolution: DNS
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  annotations:
    tenant-routing.internal/keys: '{"labels":["environment"]}'
    tenant-routing.internal/owner-id: 7zz2ux34mwwkuib6eorn746nwp
  labels:
    app.kubernetes.io/managed-by: terraform-provider-tenant
    environment: dev
  name: release-0-2-0-tls-auth-back-redirect-to-a
  namespace: release-0-2-0-tls
spec:
  exportTo:
  - .
  gateways:
  - mesh
  hosts:
  - svc-auth-back.release-0-2-0-tls.svc.cluster.local
  http:
  - match:
    - port: 9090
    route:
    - destination:
        host: svc-auth-back.release-0-2-0-tls.svc.cluster.local
        port:
          number: 9090
  - match:
    - headers:
        x-tester:
          exact: "1"
    - uri:
        exact: /auth-api/api/v2
    - uri:
        prefix: /auth-api/api/v2/
    route:
    - destination:
        host: svc-auth-back.release-0-2-0-tls.svc.cluster.local
  - name: tenant-routing-24cdd2fa
    retries:
      attempts: 2
      retryOn: connect-failure,refused-stream
    route:
    - destination:
        host: dev.example.com.08fb9e3e.tenant-routing.internal
        port:
          number: 80
        subset: tls
      headers:
        request:
          remove:
          - x-envoy-peer-metadata
          - x-envoy-peer-metadata-id
          set:
            host: dev.example.com
            x-environment: 100%% dev
            x-tenant-routing-service: svc-auth-back
            x-tenant-routing-tenant: release-0-2-0-tls
        response:
          set:
            x-tenant-routing-edge: dev.example.com
      weight: 90
    - destination:
        host: svc-auth-back.release-0-2-0-tls.svc.cluster.local
      weight: 10
    timeout: 120s
