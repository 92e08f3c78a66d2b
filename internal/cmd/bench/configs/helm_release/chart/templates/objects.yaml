{{- $tenant := .Release.Namespace }}
{{- $alias := printf "%s.tenant-routing.internal" .Values.host }}
{{- range $name, $service := .Values.services }}
---
apiVersion: v1
kind: Service
metadata: {name: {{ $name }}}
spec:
  selector: {{ toJson $service.selector }}
  ports: [{name: http, appProtocol: http, port: {{ $service.port }}, targetPort: {{ $service.port }}}]
{{- if $.Values.enabled }}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: {{ $tenant }}-{{ trimPrefix "svc-" $name }}-redirect-to-a}
spec:
  hosts: [{{ $name }}.{{ $tenant }}.svc.cluster.local]
  gateways: [mesh]
  exportTo: ["."]
  http:
    - rewrite: {authority: {{ $.Values.host }}}
      headers:
        request:
          set: {x-tenant-routing-service: {{ $name }}, x-tenant-routing-tenant: {{ $tenant }}}
          remove: [x-envoy-peer-metadata, x-envoy-peer-metadata-id]
        response: {set: {x-tenant-routing-edge: {{ $.Values.host }}}}
      retries: {attempts: 2, retryOn: "connect-failure,refused-stream"}
      route: [{destination: {host: {{ $alias }}, port: {number: 80}}}]
{{- end }}
{{- end }}
{{- if .Values.enabled }}
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: {name: {{ $tenant }}-edge}
spec:
  hosts: [{{ $alias }}]
  exportTo: ["."]
  location: MESH_EXTERNAL
  resolution: DNS
  ports: [{number: 80, name: http, protocol: HTTP, targetPort: 80}]
  endpoints: [{address: {{ .Values.host }}.}]
---
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: {name: {{ $tenant }}-edge}
spec:
  host: {{ $alias }}
  exportTo: ["."]
  trafficPolicy:
    tls: {mode: DISABLE}
    connectionPool: {tcp: {connectTimeout: 3s}, http: {idleTimeout: 30s, h2UpgradePolicy: DO_NOT_UPGRADE}}
    outlierDetection: {splitExternalLocalOriginErrors: true, consecutiveLocalOriginFailures: 2, consecutive5xxErrors: 0, maxEjectionPercent: 50, baseEjectionTime: 30s}
{{- end }}
