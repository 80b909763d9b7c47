{{- $services := dict
  "http" (dict "http" .Values.ports.http)
  "rmr" (dict "rmrdata" .Values.ports.rmrData "rmrroute" .Values.ports.rmrRoute) }}
{{- with .Values.controls.mec_port }}
{{- $_ := set $services "mec" (dict "mec" .) }}
{{- end }}
{{- range $suffix, $ports := $services }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "rrm.service" $ }}-{{ $suffix }}
  labels: {{- include "rrm.labels" (list $ "xapp") | nindent 4 }}
spec:
  # The platform calls back as soon as the xApp registers, which is before a probe has found it
  # ready, and after a failure it waits 5 to 10 s.
  publishNotReadyAddresses: true
  selector: {{- include "rrm.selector" (list $ "xapp") | nindent 4 }}
  ports:
    {{- range $name, $port := $ports }}
    - {name: {{ $name }}, port: {{ $port }}, targetPort: {{ $name }}}
    {{- end }}
{{- end }}
