{{- $name := include "rrm.name" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ricxapp-{{ $name }}
  labels: {{- include "rrm.labels" (list . "xapp") | nindent 4 }}
spec:
  # In a rolling update the old pod would deregister the new one. To scale, install more releases.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "rrm.selector" (list . "xapp") | nindent 6 }}
  template:
    metadata:
      labels:
        app: ricxapp-{{ $name }}
        {{- include "rrm.labels" (list . "xapp") | nindent 8 }}
      annotations:
        checksum/config: {{ include (print .Template.BasePath "/config.yaml") . | sha256sum }}
        {{- if not .Values.monitoring.serviceMonitor.enabled }}
        prometheus.io/scrape: "true"
        prometheus.io/port: {{ .Values.ports.http | quote }}
        prometheus.io/path: /ric/v1/metrics
        {{- end }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      hostname: {{ $name }}
      {{- include "rrm.pod" . | nindent 6 }}
      containers:
        - name: xapp
          {{- include "rrm.image" . | nindent 10 }}
          {{- include "rrm.container" . | nindent 10 }}
          envFrom:
            - configMapRef: {name: {{ $name }}-environment}
            {{- if and .Values.platform.dbaasConfigMap (not .Values.simulator.enabled) }}
            - configMapRef: {name: {{ quote .Values.platform.dbaasConfigMap }}, optional: true}
            {{- end }}
          {{- with .Values.env }}
          env:
            {{- range $key, $value := . }}
            - name: {{ quote $key }}
              value: {{ kindIs "string" $value | ternary $value (toJson $value) | quote }}
            {{- end }}
          {{- end }}
          ports:
            - {name: http, containerPort: {{ .Values.ports.http }}}
            - {name: rmrdata, containerPort: {{ .Values.ports.rmrData }}}
            - {name: rmrroute, containerPort: {{ .Values.ports.rmrRoute }}}
            {{- with .Values.controls.mec_port }}
            - {name: mec, containerPort: {{ . }}}
            {{- end }}
          startupProbe:
            httpGet: {path: /ric/v1/health/alive, port: http}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /ric/v1/health/ready, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 5
          livenessProbe:
            httpGet: {path: /ric/v1/health/alive, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - {name: settings, mountPath: /opt/ric/config, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- with .Values.volumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - {name: settings, configMap: {name: {{ $name }}-settings}}
        - {name: tmp, emptyDir: {}}
        {{- with .Values.volumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
