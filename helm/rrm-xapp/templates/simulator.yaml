{{- if .Values.simulator.enabled }}
{{- $name := include "rrm.name" . }}
{{- $simulatorPorts := dict "e2term-rmr" 38000 "a1mediator-rmr" 4562 "rtmgr-rmr" 4561 "api" 8090 }}
{{- range include "rrm.platformServices" . | fromYamlArray }}
{{- $_ := set $simulatorPorts .component .simulated }}
{{- end }}
{{- range $component, $ports := dict "e2sim" $simulatorPorts "redis" (dict "redis" 6379) }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-{{ $component }}
  labels: {{- include "rrm.labels" (list $ $component) | nindent 4 }}
spec:
  selector: {{- include "rrm.selector" (list $ $component) | nindent 4 }}
  ports:
    {{- range $portName, $port := $ports }}
    - {name: {{ $portName }}, port: {{ $port }}}
    {{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-{{ $component }}
  labels: {{- include "rrm.labels" (list $ $component) | nindent 4 }}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "rrm.selector" (list $ $component) | nindent 6 }}
  template:
    metadata:
      labels: {{- include "rrm.labels" (list $ $component) | nindent 8 }}
    spec:
      {{- include "rrm.pod" $ | nindent 6 }}
      containers:
        - name: {{ $component }}
          {{- include "rrm.container" $ | nindent 10 }}
          {{- if eq $component "e2sim" }}
          {{- include "rrm.image" $ | nindent 10 }}
          args:
            - e2sim
            - run
            - {{ quote $.Values.simulator.scenario }}
            - --bind=0.0.0.0
            - --advertise={{ $name }}-e2sim.{{ $.Release.Namespace }}
            - --usual-ports
            - --api-port={{ $ports.api }}
            {{- with $.Values.controls.mec_port }}
            - --mec={{ include "rrm.service" $ }}-mec.{{ $.Release.Namespace }}:{{ . }}
            {{- end }}
          readinessProbe:
            httpGet: {path: /v1/health, port: {{ $ports.e2mgr }}}
            periodSeconds: 2
            timeoutSeconds: 2
          resources: {{ toJson $.Values.simulator.resources }}
          {{- else }}
          image: {{ quote $.Values.simulator.redis.image }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          # Like the platform's, it has no password and keeps nothing on disk.
          command: [redis-server, --save, "", --protected-mode, "no"]
          readinessProbe:
            tcpSocket: {port: {{ $ports.redis }}}
            periodSeconds: 2
          resources: {{ toJson $.Values.simulator.redis.resources }}
          {{- end }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
{{- end }}
{{- end }}
